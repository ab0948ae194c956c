#include "collector/modules/copies.h"

#include "collector/modules/companions.h"
#include "collector/prepared/own_recorder.h"
#include "formats/base/containers.h"
#include "formats/base/paths.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* `module` borrows `path`. */
static int identify(int fd, struct module_file *module, char path[PATH_MAX])
{
	struct stat file;

	if (fstat(fd, &file))
		return -errno;
	path_last_name(fd, &file, path);
	*module = (struct module_file){ fd, path, file_identity_of(&file) };
	return 0;
}

int copy_load(const struct cache *cache, const struct module_file *module,
	      struct prepared *prepared)
{
	const struct cache_name name = cache_name_of(&module->identity);
	const struct prepared_summary *summary = &prepared->summary;
	const int fd = cache_open_entry(cache, &name);
	int result = fd < 0 ? fd : prepared_open(prepared, fd);

	if (!result && (summary->headers_hash != prepared_headers_hash(module->fd) ||
			summary->debug_stamp != debug_file_stamp(&summary->debug, module->path))) {
		prepared_close(prepared);
		result = -ESTALE;
	}
	if (!result)
		return fd;
	sys_close(fd);
	*prepared = (struct prepared){ 0 };
	return result;
}

bool copy_has_own_recorder(const struct cache *cache, int module_fd)
{
	struct module_file module = { 0 };
	struct prepared prepared;
	char path[PATH_MAX];

	if (identify(module_fd, &module, path))
		return false;
	for (uint32_t contents = 0; contents <= (COPY_FIRST_CALLS | COPY_SYSTEM_CALLS);
	     contents++) {
		int fd;

		module.identity.contents = contents;
		fd = copy_load(cache, &module, &prepared);
		if (fd < 0)
			continue;
		close(fd);
		prepared_close(&prepared);
		return prepared.summary.has_own_recorder;
	}
	return has_own_recorder(module_fd);
}

/* A prepare_function that loads the analysis first. `percent` may be NULL. */
static int prepare(int module_fd, const char *path, uint32_t contents, int output_fd,
		   _Atomic uint32_t *percent)
{
	prepare_function *loaded = companion_load("prepare_module");
	_Atomic uint32_t unwatched;

	return loaded ? loaded(module_fd, path, contents, output_fd, percent ?: &unwatched)
		      : -ELIBACC;
}

static int build(void *context)
{
	const struct copy_builder *builder = context;
	const struct module_file *module = &builder->module;

	return -cache_build_entry(builder->cache, &builder->draft, prepare, module->fd,
				  module->path, &module->identity, builder->percent);
}

int copy_builder_start(struct copy_builder *builder)
{
	builder->draft = cache_new_draft();
	return helper_start(&builder->helper, "onset-prepare",
			    (const int[]){ builder->module.fd, builder->cache->fd, -1 }, build,
			    builder);
}

int copy_builder_join(struct copy_builder *builder)
{
	const int status = helper_join(&builder->helper);

	if (WIFEXITED(status))
		return -WEXITSTATUS(status);
	cache_discard_draft(builder->cache, &builder->draft);
	return -ECANCELED;
}

void copy_builder_kill(struct copy_builder *builder)
{
	helper_kill(&builder->helper);
	cache_discard_draft(builder->cache, &builder->draft);
}

static int build_unless_cached(struct copy_builder *builder)
{
	struct prepared prepared;
	const int fd = copy_load(builder->cache, &builder->module, &prepared);

	if (fd < 0)
		return copy_builder_start(builder) ?: copy_builder_join(builder);
	prepared_close(&prepared);
	close(fd);
	return 0;
}

char *copy_ensure(const struct cache *cache, const char *path, uint32_t contents)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct copy_builder builder = { .cache = cache };
	char real_path[PATH_MAX];
	bool is_cached = fd >= 0 && !identify(fd, &builder.module, real_path);

	builder.module.identity.contents = contents;
	is_cached = is_cached && !build_unless_cached(&builder);
	sys_close(fd);
	if (!is_cached)
		return NULL;
	return memory_format("%s/%s", cache->path, cache_name_of(&builder.module.identity).text);
}

int copy_load_or_prepare(int module_fd, struct prepared *prepared)
{
	struct module_file module = { 0 };
	char path[PATH_MAX];
	struct error unused;
	struct cache cache;
	int fd, result = identify(module_fd, &module, path);

	if (result)
		return result;
	fd = cache_open(&cache, &unused) ?: copy_load(&cache, &module, prepared);
	cache_close(&cache);
	if (fd < 0) {
		fd = memfd_create("onset-prepared", MFD_CLOEXEC);
		if (fd < 0)
			return -errno;
		result = prepare(module_fd, path, COPY_FIRST_CALLS, fd, NULL)
				 ?: prepared_open(prepared, fd);
	}
	close(fd);
	return result;
}
