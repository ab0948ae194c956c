/* How many 4 KiB pages of code a start-up touches, counting each called function whole. */
#pragma once

#include "collector/analysis/start_ups.h"

/* Means over the start-ups, by weight. */
struct page_counts {
	double before;	 /* as the binary was linked */
	double after;	 /* predicted for the order */
	double floor;	 /* the bytes called, packed without gaps */
	size_t unplaced; /* called functions that the order cannot name */
};

/* `order` is an array of names. */
struct page_counts pages_count(const struct trace_set *set, struct start_up *start_ups,
			       text_id *order);
