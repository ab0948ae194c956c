/* The time of each import, summed over all the processes of one program. */
#pragma once

#include "formats/model/imports.h"

struct import_total {
	text_id program, name;
	uint64_t count, failures;
	uint64_t self_ns, ns; /* the second with the imports inside it */
};

/* An array, with the most self time first. It covers all runs, but not the probe's own set-up. */
struct import_total *import_totals_sum(const struct trace_set *set);
