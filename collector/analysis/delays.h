/*
 * The time that onset's preparations took from a run. An image's delay is the time in which it or
 * any of its descendants waited for one. That is exact where each parent waits for its children,
 * and too much where some work went on meanwhile.
 */
#pragma once

#include "formats/base/intervals.h"
#include "formats/model/trace.h"

/* An array, united. */
struct interval *image_own_waits(const struct trace_image *image);

struct delays {
	const struct trace_set *set;
	struct interval **of_images, **of_runs; /* NULL if nothing in the set waited */
};

/* The set's images must be sorted. */
struct delays delays_find(const struct trace_set *set);
void delays_free(struct delays *delays);

/* An array, united, which may reach beyond the image's own time. */
const struct interval *delays_of(const struct delays *delays, const struct trace_image *image);
uint64_t delay_of_image(const struct delays *delays, const struct trace_image *image);
uint64_t delay_of_run(const struct delays *delays, uint32_t run);

/* The time from `start_ns` to `end_ns`, without the image's delays. */
uint64_t undelayed_time(const struct delays *delays, const struct trace_image *image,
			uint64_t start_ns, uint64_t end_ns);
