#include "collector/record/timeline.h"

#include "shm/exec/unprobed.h"

static bool is_from_kernel(const struct timeline *timeline, size_t index)
{
	return index < arrlenu(timeline->images) &&
	       timeline->images[index]->source == IMAGE_FROM_KERNEL;
}

/* How many images at the front only the kernel knows. */
static size_t count_from_kernel(const struct timeline *timeline)
{
	size_t count = 0;

	while (is_from_kernel(timeline, count))
		count++;
	return count;
}

static size_t index_after_probed(const struct timeline *timeline)
{
	size_t index = arrlenu(timeline->images);

	while (index && is_from_kernel(timeline, index - 1))
		index--;
	return index;
}

size_t timeline_count_probed(const struct timeline *timeline)
{
	size_t count = 0;

	array_each(image, timeline->images)
		count += (*image)->source != IMAGE_FROM_KERNEL;
	return count;
}

struct image *timeline_first_probed(const struct timeline *timeline)
{
	const size_t index = count_from_kernel(timeline);

	return index < arrlenu(timeline->images) ? timeline->images[index] : NULL;
}

struct image *timeline_last_probed(const struct timeline *timeline)
{
	const size_t index = index_after_probed(timeline);

	return index ? timeline->images[index - 1] : NULL;
}

struct image *timeline_running(const struct timeline *timeline)
{
	for (size_t index = index_after_probed(timeline); index < arrlenu(timeline->images);
	     index++)
		if (timeline->images[index]->kernel.origin == KERNEL_SAW_EXEC)
			return NULL;
	return timeline_last_probed(timeline);
}

struct image *timeline_extend(struct timeline *timeline, struct kernel_view view)
{
	struct image *image = image_new(IMAGE_FROM_KERNEL);

	image->kernel = view;
	arrput(timeline->images, image);
	return image;
}

void timeline_add(struct timeline *timeline, struct image *image)
{
	const size_t index = image->source == IMAGE_FROM_VFORK ? 0 : index_after_probed(timeline);

	arrins(timeline->images, index, image);
}

/*
 * The blocks that a long image has written ahead go with its samples. An image can own only one lot
 * of those, so a second is lost: that takes two long programs in a row that hide from the probe.
 */
static void adopt_written_blocks(struct image *image, struct image *part)
{
	const uint64_t owner = part->trace.details ? part->trace.details->owner : 0;

	if (owner && trace_image_details(&image->trace)->owner)
		image->trace.lost_events++;
	else if (owner)
		image->trace.details->owner = owner;
}

/* Whether the kernel's image is the probed one, or one before it. */
static bool is_not_after(const struct kernel_view *view, const struct image *probed)
{
	return probed->start.kind == START_FORKED
		       ? view->origin != KERNEL_SAW_EXEC
		       : view->is_polled || view->start_ns <= probed->start_ns;
}

void timeline_place(struct timeline *timeline, struct image *image)
{
	struct image **images = timeline->images, *previous;
	const bool is_fork = image->start.kind == START_FORKED;
	size_t index = 0;

	while (images[index] != image)
		index++;
	/* Other probed images may lie between, since one without a start cannot be placed yet. */
	for (size_t next = index + 1; next < arrlenu(images); next++) {
		struct image *earlier = images[next];

		if (earlier->source != IMAGE_FROM_KERNEL || !is_not_after(&earlier->kernel, image))
			continue;
		memmove(&images[index + 1], &images[index], (next - index) * sizeof(*images));
		images[index++] = earlier;
	}
	if (!index)
		return;
	previous = images[index - 1];
	if (previous->source == IMAGE_FROM_KERNEL &&
	    (previous->kernel.origin == KERNEL_SAW_EXEC) != is_fork) {
		writers_append(&previous->kernel.samples, &image->kernel.samples);
		previous->kernel.has_inline_calls |= image->kernel.has_inline_calls;
		address_space_free(&image->kernel.last_space);
		image->kernel = previous->kernel;
		previous->kernel.samples = NULL;
		previous->kernel.mappings = NULL;
		previous->kernel.last_space = (struct address_space){ 0 };
		adopt_written_blocks(image, previous);
		image_free(previous);
		arrdel(timeline->images, index - 1);
	} else {
		/* The exec's record was lost, so samples have gone on to the image before. */
		struct stream_writer *own =
			writers_split(&previous->kernel.samples, image->start_ns);

		writers_append(&own, &image->kernel.samples);
		image->kernel.samples = own;
	}
}

static struct image *take_first(struct timeline *timeline)
{
	struct image *image = timeline->images[0];

	arrdel(timeline->images, 0);
	return image;
}

static void fold(struct image *image, struct kernel_view *part)
{
	image->has_program_samples |= part->origin != KERNEL_SAW_FORK && part->samples;
	image->kernel.exec_count = part->exec_count;
	image->kernel.has_inline_calls |= part->has_inline_calls;
	writers_append(&image->kernel.samples, &part->samples);
}

static bool is_kernel_exec(const struct timeline *timeline, size_t index)
{
	return is_from_kernel(timeline, index) &&
	       timeline->images[index]->kernel.origin == KERNEL_SAW_EXEC;
}

/* Whether the kernel saw an exec before the first probed image. */
static bool has_exec_in_front(const struct timeline *timeline)
{
	for (size_t index = 0; is_from_kernel(timeline, index); index++)
		if (is_kernel_exec(timeline, index))
			return true;
	return false;
}

/*
 * Folds the images at the front that only the kernel knows into one that has been taken out. It
 * stops at an exec, but for the one that is that image's own.
 */
static void fold_front(struct timeline *timeline, struct image *image, bool lacks_own_exec)
{
	while (is_from_kernel(timeline, 0) && (lacks_own_exec || !is_kernel_exec(timeline, 0))) {
		struct image *part = take_first(timeline);

		lacks_own_exec &= part->kernel.origin != KERNEL_SAW_EXEC;
		fold(image, &part->kernel);
		adopt_written_blocks(image, part);
		image_free(part);
	}
}

/* Ends the image with an exec at that time, or with its process if the time is 0. */
static struct image *conclude(struct timeline *timeline, struct image *image, uint64_t exec_ns,
			      const struct timeline_bounds *bounds)
{
	struct trace_image *trace = &image->trace;

	trace->end = exec_ns ? END_EXEC : bounds->end;
	trace->end_ns = exec_ns ?: bounds->end_ns;
	trace->status = exec_ns ? 0 : bounds->status;
	/* The last resort, because a signal can still end a process that has called exit. */
	if (trace->end == END_UNKNOWN && image->exit_code >= 0) {
		trace->end = END_EXIT;
		trace->status = (uint8_t)image->exit_code;
	}
	image->is_first = !timeline->taken++;
	return image;
}

/* Where no launch tells. Loading is part of a start-up, and comes before the probe's first event.
 */
static uint64_t start_of(const struct image *image)
{
	const bool has_exec_record =
		image->kernel.origin == KERNEL_SAW_EXEC && !image->kernel.is_polled;

	return image->source == IMAGE_FROM_KERNEL || has_exec_record ? image->kernel.start_ns
								     : image->start_ns;
}

/* When the next image began, or 0 without one. */
static uint64_t next_start(const struct timeline *timeline)
{
	return arrlen(timeline->images) ? start_of(timeline->images[0]) ?: 1 : 0;
}

struct image *timeline_take_from_kernel(struct timeline *timeline,
					const struct timeline_bounds *bounds)
{
	struct image *image;

	if (!arrlen(timeline->images))
		return NULL;
	image = take_first(timeline);
	image->trace.origin = image->kernel.origin == KERNEL_SAW_EXEC ? ORIGIN_EXEC : ORIGIN_FORK;
	image->trace.start_ns = image->kernel.start_ns;
	return conclude(timeline, image, next_start(timeline), bounds);
}

static void begin(struct timeline *timeline, struct image *image)
{
	const bool is_fork = image->start.kind == START_FORKED;

	image->launch = timeline->launch;
	timeline->launch = image->exec;
	image->exec = NULL;
	image->trace.origin = is_fork ? ORIGIN_FORK : ORIGIN_EXEC;
	image->trace.start_ns =
		image->launch && !is_fork ? image->launch->time_ns : start_of(image);
}

static struct image *take_unprobed(struct timeline *timeline, const struct timeline_bounds *bounds)
{
	struct image *image = image_new(IMAGE_UNPROBED);

	if (!timeline->launch)
		image->start = bounds->start;
	image->start_ns = bounds->start_ns;
	begin(timeline, image);
	fold_front(timeline, image, image->launch);
	return conclude(timeline, image, next_start(timeline), bounds);
}

static struct image *take_probed(struct timeline *timeline, struct image *image,
				 const struct timeline_bounds *bounds)
{
	struct kernel_view own = image->kernel;

	image->kernel.samples = NULL;
	fold_front(timeline, image, false);
	fold(image, &own);
	begin(timeline, take_first(timeline));
	if (timeline->launch)
		return conclude(timeline, image, timeline->launch->time_ns ?: 1, bounds);
	fold_front(timeline, image, false);
	return conclude(timeline, image, next_start(timeline), bounds);
}

struct image *timeline_take(struct timeline *timeline, const struct timeline_bounds *bounds)
{
	struct image *probed = timeline_first_probed(timeline);
	const struct launch_record *launch = timeline->launch;

	if (!probed || has_exec_in_front(timeline)) {
		const bool is_fork_by_parent = bounds->start.kind == START_FORKED;

		if (launch ||
		    (!timeline->taken && (is_fork_by_parent || !arrlen(timeline->images))))
			return take_unprobed(timeline, bounds);
		return timeline_take_from_kernel(timeline, bounds);
	}
	/* The program that was launched had no probe, and has since exec'd the probed one. A probe
	 * in an emulator is its guest's, which starts without an exec. */
	if (launch && launch->unprobed_reason && launch->unprobed_reason != UNPROBED_EMULATOR &&
	    probed->start.kind == START_PRELOADED) {
		/* The kernel told of only one exec for the two, which was the launch's. */
		probed->kernel.start_ns = probed->start_ns;
		return take_unprobed(timeline, bounds);
	}
	return take_probed(timeline, probed, bounds);
}

void timeline_free(struct timeline *timeline)
{
	array_each(image, timeline->images)
		image_free(*image);
	arrfree(timeline->images);
	launch_record_free(timeline->launch);
}
