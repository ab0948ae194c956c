/* Pairs the beginnings and ends of an image's regions, and works out their times. */
#pragma once

#include "formats/base/intervals.h"
#include "formats/model/regions.h"
#include "formats/model/trace.h"

#define NO_LABEL UINT32_MAX

struct region_span {
	uint32_t label;
	uint32_t charged_to; /* for an activity: a region's label, or NO_LABEL outside any */
	uint32_t thread;
	uint32_t depth;
	uint64_t start_ns, end_ns;
	uint64_t self_ns;  /* in which it was the latest of its thread's open spans */
	uint64_t delay_ns; /* onset's own time in it, which is no part of the self time */
	bool is_activity;
	bool is_recursive;	 /* it lies wholly inside a region of the same label */
	bool is_counted_outside; /* the nearest such region has an end, whose counters include these
				  */
	/* It had no end, and counts up to that of the span around it, or else of the image. */
	bool was_left_open;
	struct region_counters counters;
};

typedef void span_handler(void *context, const struct region_span *span);

/*
 * Hands the spans over in the order of their ends. `delays` are onset's own, united, or NULL. One
 * counts for a thread unless that thread began or ended a span during it, and so was not held up.
 */
void regions_replay(const struct trace_image *image, const struct interval *delays,
		    span_handler *handler, void *context);
