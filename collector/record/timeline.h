/*
 * The images of one process that have not been written yet, oldest first. It is a part of the
 * process model, and only the process table changes it.
 *
 * The kernel's fork and exec records lay the images out, and its samples go to the last. A probe
 * then speaks for the image that was running at the time of its hello. Without perf events, or
 * where their records were lost, the hello adds the image.
 *
 * An exec that only the kernel knows is an image of its own, unless it is the one that a launch has
 * announced. The rest of what only the kernel knows is folded into a neighbour if that has another
 * source, as the moment between a posix_spawn's fork and its exec is into the spawned program.
 */
#pragma once

#include "collector/record/image.h"

struct timeline {
	struct image **images;	      /* an array */
	struct launch_record *launch; /* the program that the next image to be taken should be */
	uint32_t taken;
};

/* Adds an image that the kernel has seen start. */
struct image *timeline_extend(struct timeline *timeline, struct kernel_view view);
/* Adds a probed image after the other probed ones, or a vfork child's before them. */
void timeline_add(struct timeline *timeline, struct image *image);
/* Once the start of an added image is known: joins it with the kernel's view of it. */
void timeline_place(struct timeline *timeline, struct image *image);

/* Those that are not IMAGE_FROM_KERNEL. The two that return an image give NULL for none. */
size_t timeline_count_probed(const struct timeline *timeline);
struct image *timeline_first_probed(const struct timeline *timeline);
struct image *timeline_last_probed(const struct timeline *timeline);

/* The probed image that no other has been seen to replace, or NULL. */
struct image *timeline_running(const struct timeline *timeline);

/* How a process ended, and what stands in if neither a probe nor a launch tells how it began. */
struct timeline_bounds {
	struct event_start start;
	uint64_t start_ns, end_ns;
	uint8_t end, status; /* as in struct trace_image */
};

/*
 * Takes out the oldest image, with its origin, start and end set in `trace`. NULL if none is left.
 * The first is for a process that only the kernel knows.
 */
struct image *timeline_take_from_kernel(struct timeline *timeline,
					const struct timeline_bounds *bounds);
struct image *timeline_take(struct timeline *timeline, const struct timeline_bounds *bounds);

void timeline_free(struct timeline *timeline);
