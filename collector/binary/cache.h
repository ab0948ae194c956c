/* The cache of prepared modules. It holds executable code, so only its owner may write there. */
#pragma once

#include "collector/binary/file_identity.h"
#include "collector/binary/prepare.h"
#include "formats/error.h"

#include <stdatomic.h>
#include <stdbool.h>

struct cache {
	int fd;
	char *path;
};

struct cache_name {
	char text[64];
};

/*
 * Opens $XDG_CACHE_HOME/onset or ~/.cache/onset, or failing that a private temporary folder.
 * `notice` gets a message in that case too, and is otherwise left empty.
 */
int cache_open(struct cache *cache, struct error *notice);
void cache_close(struct cache *cache);

struct cache_name cache_name_of(const struct file_identity *identity);
/* Returns the open file or a negative errno. */
int cache_open_entry(const struct cache *cache, const struct cache_name *name);

/*
 * Prepares a module, publishes it atomically and trims the cache. This can take seconds.
 * Gives -ESTALE if the file no longer has that identity.
 */
int cache_build_entry(const struct cache *cache, prepare_function *prepare, int module_fd,
		      const char *path, const struct file_identity *identity,
		      _Atomic uint32_t *percent);
/* Removes what the process `builder` left unfinished. */
void cache_discard_unfinished(const struct cache *cache, int builder);
