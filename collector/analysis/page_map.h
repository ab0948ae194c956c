/* Which pages of each binary hold a called function or took a fault, and how early. */
#pragma once

#include "collector/analysis/function_use.h"

enum {
	MAP_MAX_CELLS = 1 << 15
};

struct map_cell {
	uint64_t number;  /* its address over the map's cell size */
	uint64_t time_ns; /* the earliest in any trace, since that trace's exec */
	uint64_t count;	  /* of functions, or of faults */
	/* What came first. */
	const struct trace_function *function;
	const struct trace_extent *symbol; /* of a fault, or NULL */
};

struct page_map {
	text_id path;
	uint64_t code_size;		     /* in a map of calls */
	const struct trace_extent *sections; /* in a map of faults: an array */
	uint64_t cell_bytes;	/* a page, unless the binary would have more than MAP_MAX_CELLS */
	struct map_cell *cells; /* an array, by address, without the blank ones */
};

/* These two return arrays, with the most cells first. A function counts whole. */
struct page_map *page_maps_of_calls(const struct trace_set *set, const struct function_use *uses);
struct page_map *page_maps_of_faults(const struct trace_set *set, bool only_major);
void page_maps_free(struct page_map *maps);
