/* The system calls of a whole set, added up by name and by path. */
#pragma once

#include "collector/analysis/code_sites.h"

struct system_call_total {
	text_id key; /* the name or the path */
	uint64_t count, errors, ns;
	/* Of a path's first failure whose caller is known, or NULL. */
	const char *module, *function;
};

struct system_call_totals {
	uint64_t runs;				 /* that recorded them */
	struct system_call_total *names, *paths; /* arrays, the longest time first */
	uint64_t incomplete_images;		 /* of which some or all calls are missing */
};

struct system_call_totals system_call_totals_sum(const struct trace_set *set);
void system_call_totals_free(struct system_call_totals *totals);
