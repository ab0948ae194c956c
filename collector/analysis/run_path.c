#include "collector/analysis/run_path.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/thread_calls.h"
#include "formats/base/search.h"

/* Of its process's images. The first one also takes what comes before it. */
static size_t image_index(const struct path_step *step)
{
	const struct trace_image **images = step->thread->process->images;

	return partition_point(image, images + 1, arrlenu(images) - 1,
			       (*image)->start_ns <= step->start_ns);
}

const struct trace_image *step_image(const struct path_step *step)
{
	return step->thread->process->images[image_index(step)];
}

static void add_step(struct run_path *path, struct path_step step)
{
	const struct trace_image **images = step.thread->process->images;

	for (size_t next = image_index(&step) + 1;
	     next < arrlenu(images) && images[next]->start_ns < step.end_ns; next++) {
		arrput(path->steps, step);
		step.start_ns = arrlast(path->steps).end_ns = images[next]->start_ns;
	}
	arrput(path->steps, step);
}

static void mark_own_waits(struct run_path *path)
{
	struct interval **waits = memory_zeroed(path->image_count, sizeof(*waits));

	for (size_t index = 0; index < path->image_count; index++)
		waits[index] = image_own_waits(&path->images[index]);
	array_each(step, path->steps) {
		if (intervals_overlap(waits[step_image(step) - path->images], step->start_ns,
				      step->end_ns) > (step->end_ns - step->start_ns) / 2) {
			step->kind = STEP_ONSET;
			step->wait = NULL;
		}
	}
	for (size_t index = 0; index < path->image_count; index++)
		arrfree(waits[index]);
	free(waits);
}

struct run_path run_path_find(const struct trace_set *set, uint32_t run)
{
	const size_t count = arrlenu(set->images);
	const size_t first = partition_point(image, set->images, count, image->run < run);
	const size_t end = partition_point(image, set->images, count, image->run <= run);
	struct run_path path = { 0 };
	struct path_step *steps;

	if (first == end || !(set->runs[run].flags & TRACE_WAITS) || set->images[first].start_ns)
		return path;
	path.images = &set->images[first];
	path.image_count = end - first;
	path.threads = run_threads_build(path.images, path.image_count);
	thread_calls_add(set, &path.threads);
	steps = critical_path(set, &path.threads);
	array_each(step, steps)
		add_step(&path, *step);
	arrfree(steps);
	mark_own_waits(&path);
	return path;
}

void run_path_free(struct run_path *path)
{
	arrfree(path->steps);
	run_threads_free(&path->threads);
}

const char *step_kind_name(enum step_kind kind)
{
	static const char *const names[] = {
		[STEP_RUNNING] = "running", [STEP_RUNNABLE] = "runnable",
		[STEP_DISK] = "disk",	    [STEP_SLEEP] = "sleep",
		[STEP_WAIT] = "wait",	    [STEP_TEARDOWN] = "kernel",
		[STEP_ONSET] = "onset",	    [STEP_UNKNOWN] = "unknown",
	};

	return names[kind];
}
