#include "collector/modules/bulk_preparation.h"

#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define PROGRESS_INTERVAL (50 * MILLISECOND)

struct bulk {
	const struct cache *cache;
	struct preparer *preparer;
	uint32_t unfinished;
};

static int load_summary(const struct cache *cache, struct bulk_module *module)
{
	struct prepared prepared;
	const int fd = copy_load(cache, &module->file, &prepared);

	if (fd < 0)
		return fd;
	module->summary = prepared.summary;
	prepared_close(&prepared);
	close(fd);
	return 0;
}

static void finish(struct bulk_module *module, int result)
{
	module->result = result;
	sys_close(module->file.fd);
	module->file.fd = -1;
}

static void on_prepared(void *context, void *job_context, int result)
{
	struct bulk *bulk = context;

	finish(job_context, result ?: load_summary(bulk->cache, job_context));
	bulk->unfinished--;
}

static void begin(struct bulk *bulk, struct bulk_module *module)
{
	struct module_file *file = &module->file;
	struct module_file handed_over;
	struct stat status;

	*file = (struct module_file){ .fd = open(module->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK),
				      .path = module->path };
	if (file->fd < 0 || fstat(file->fd, &status)) {
		finish(module, -errno);
		return;
	}
	file->identity = file_identity_of(&status);
	file->identity.contents = module->contents;
	module->was_cached = !load_summary(bulk->cache, module);
	handed_over = *file;
	if (module->was_cached || (handed_over.fd = fcntl(file->fd, F_DUPFD_CLOEXEC, 0)) < 0) {
		finish(module, module->was_cached ? 0 : -errno);
		return;
	}
	bulk->unfinished++;
	preparer_add(bulk->preparer, &handed_over, module);
}

static int largest_first(const void *left, const void *right)
{
	const struct bulk_module *a = left, *b = right;

	return COMPARE(b->size, a->size) ?: strcmp(a->path, b->path);
}

int bulk_prepare(struct bulk_module *modules, const struct cache *cache, struct event_loop *loop,
		 bulk_progress_handler *goes_on, void *context)
{
	const uint64_t start_ns = monotonic_ns();
	struct bulk bulk = { .cache = cache };
	size_t next = 0;
	int result = 0;

	/* So that the longest does not start last, with the other processors idle. */
	array_sort(modules, largest_first);
	bulk.preparer = preparer_new(loop, cache, on_prepared, &bulk);
	while (!result) {
		struct preparation_progress progress;

		/* No more than can run, since each holds descriptors. */
		while (next < arrlenu(modules) && bulk.unfinished < preparer_worker_count())
			begin(&bulk, &modules[next++]);
		if (!bulk.unfinished)
			break;
		progress = preparer_progress(bulk.preparer);
		progress.waiting += (uint32_t)(arrlenu(modules) - next);
		progress.since_ns = start_ns;
		result = goes_on(context, &progress) ? event_loop_dispatch(loop, PROGRESS_INTERVAL)
						     : -EINTR;
	}
	preparer_free(bulk.preparer);
	return result;
}

void bulk_modules_add(struct bulk_module **modules, const char *path, uint64_t size)
{
	arrput(*modules, ((struct bulk_module){ .path = memory_copy(path, strlen(path)),
						.size = size,
						.contents = COPY_FIRST_CALLS,
						.file.fd = -1 }));
}

void bulk_modules_free(struct bulk_module *modules)
{
	array_each(module, modules) {
		sys_close(module->file.fd);
		free(module->path);
	}
	arrfree(modules);
}
