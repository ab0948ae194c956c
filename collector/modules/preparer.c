#include "collector/modules/preparer.h"

#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "formats/base/parallel.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	MIN_WORKERS = 4,  /* a small module mostly waits for the disk */
	MAX_WORKERS = 16, /* a large one takes memory, and has threads of its own */
};

struct job {
	struct module_file module;
	void *context;
};

struct worker {
	struct watch watch;
	struct copy_builder builder;
	void *job_context;
};

struct preparer {
	struct event_loop *loop;
	prepared_handler *on_done;
	void *context;
	struct job *queue;
	struct worker workers[MAX_WORKERS];
	uint64_t busy_since_ns;
};

static int start_worker(struct worker *worker)
{
	struct copy_builder *builder = &worker->builder;

	if (!builder->percent) {
		void *page = mmap(NULL, sizeof(*builder->percent), PROT_READ | PROT_WRITE,
				  MAP_SHARED | MAP_ANONYMOUS, -1, 0);

		if (page == MAP_FAILED)
			return -errno;
		builder->percent = page;
	}
	*builder->percent = 0;
	return copy_builder_start(builder);
}

uint32_t preparer_worker_count(void)
{
	const uint32_t processors = parallel_processors();

	return MIN(MAX(processors, MIN_WORKERS), MAX_WORKERS);
}

static void start_jobs(struct preparer *preparer)
{
	const struct worker *end = preparer->workers + preparer_worker_count();

	for (struct worker *worker = preparer->workers; worker < end; worker++) {
		while (!worker->builder.helper.pid && arrlen(preparer->queue)) {
			int result;

			worker->builder.module = preparer->queue[0].module;
			worker->job_context = preparer->queue[0].context;
			arrdel(preparer->queue, 0);
			result = start_worker(worker);
			close(worker->builder.module.fd);
			if (result) {
				preparer->on_done(preparer->context, worker->job_context, result);
				continue;
			}
			worker->watch.fd = worker->builder.helper.pidfd;
			event_loop_watch(preparer->loop, &worker->watch);
		}
	}
}

static void on_worker_exit(void *context, struct watch *watch)
{
	struct preparer *preparer = context;
	struct worker *worker = WATCH_OWNER(watch, struct worker);

	preparer->on_done(preparer->context, worker->job_context,
			  copy_builder_join(&worker->builder));
	start_jobs(preparer);
}

struct preparer *preparer_new(struct event_loop *loop, const struct cache *cache,
			      prepared_handler *on_done, void *context)
{
	struct preparer *preparer = memory_zeroed(1, sizeof(*preparer));

	*preparer = (struct preparer){ .loop = loop, .on_done = on_done, .context = context };
	for (int index = 0; index < MAX_WORKERS; index++)
		preparer->workers[index] = (struct worker){
			.watch = { .fired = on_worker_exit, .context = preparer },
			.builder.cache = cache,
		};
	return preparer;
}

void preparer_free(struct preparer *preparer)
{
	for (int index = 0; index < MAX_WORKERS; index++) {
		struct copy_builder *builder = &preparer->workers[index].builder;

		if (builder->helper.pid)
			copy_builder_kill(builder);
		if (builder->percent)
			munmap((void *)builder->percent, sizeof(*builder->percent));
	}
	array_each(job, preparer->queue)
		close(job->module.fd);
	arrfree(preparer->queue);
	free(preparer);
}

void preparer_add(struct preparer *preparer, const struct module_file *module, void *job_context)
{
	if (!preparer_progress(preparer).path)
		preparer->busy_since_ns = monotonic_ns();
	arrput(preparer->queue, ((struct job){ *module, job_context }));
	start_jobs(preparer);
}

struct preparation_progress preparer_progress(const struct preparer *preparer)
{
	struct preparation_progress progress = { .waiting = (uint32_t)arrlenu(preparer->queue),
						 .since_ns = preparer->busy_since_ns };
	uint64_t largest = 0;

	for (int index = 0; index < MAX_WORKERS; index++) {
		const struct copy_builder *builder = &preparer->workers[index].builder;

		if (!builder->helper.pid)
			continue;
		progress.waiting += progress.path != NULL;
		if (builder->module.identity.size >= largest) {
			largest = builder->module.identity.size;
			progress.path = builder->module.path;
			progress.percent = *builder->percent;
		}
	}
	return progress;
}
