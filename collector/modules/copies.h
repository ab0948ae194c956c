/* The one way to get a module's prepared copy: from the cache, or by preparing it. */
#pragma once

#include "collector/modules/cache.h"
#include "collector/os/helper.h"
#include "collector/prepared/prepared.h"

struct module_file {
	int fd;
	const char *path; /* from path_last_name, since debug files are sought beside it */
	struct file_identity identity;
};

/*
 * Loads the cache's copy into `prepared`, and returns its open file. Gives a negative errno if
 * there is none, or it is damaged, or was made from another build or with another debug file.
 */
int copy_load(const struct cache *cache, const struct module_file *module,
	      struct prepared *prepared);

/* As has_own_recorder, but from any copy of the module that the cache has. */
bool copy_has_own_recorder(const struct cache *cache, int module_fd);

/* A child process that prepares one module into the cache. */
struct copy_builder {
	const struct cache *cache;
	struct module_file module;
	_Atomic uint32_t *percent; /* in memory that the child shares, or NULL */
	struct helper helper;
	struct cache_name draft;
};

/* Fill in the first three members. These two return 0 or a negative errno. */
int copy_builder_start(struct copy_builder *builder);
/* Gives -ELIBACC without the analysis, -ESTALE if the module changed, -ECANCELED after a crash. */
int copy_builder_join(struct copy_builder *builder);
void copy_builder_kill(struct copy_builder *builder);

/* Waits until the cache has a good copy of the file. Returns the copy's path or NULL. Free it. */
char *copy_ensure(const struct cache *cache, const char *path, uint32_t contents);

/*
 * Loads the cache's copy, or else prepares one in memory and leaves the cache alone. Returns 0 or a
 * negative errno.
 */
int copy_load_or_prepare(int module_fd, struct prepared *prepared);
