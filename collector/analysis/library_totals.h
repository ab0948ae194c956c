/* How much the loader had to do for each module, summed over all the processes of one program. */
#pragma once

#include "formats/model/trace.h"

struct library_total {
	struct library_key {
		const char *program, *library; /* the set's texts */
	} key;
	uint64_t loads;
	uint64_t failed_tries, library_path_tries;
	uint64_t relocations, lookups;
	uint64_t constructors;
};

struct library_totals {
	struct library_total *map; /* in the order in which they first appear */
	uint64_t runs;		   /* that have the stream, and that they are summed over */
};

/* The set's images must be sorted. */
struct library_totals library_totals_sum(const struct trace_set *set);
/* The sum over the program's modules, or over the one that is given. */
struct library_total library_totals_of(const struct library_totals *totals, const char *program,
				       const char *library);
