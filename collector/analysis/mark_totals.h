/* When each mark was reached, over all the runs of a set. */
#pragma once

#include "collector/analysis/statistics.h"
#include "formats/model/trace.h"

struct mark_total {
	text_id name;
	uint64_t count, runs;
	struct sample_summary first_ns; /* of its first time in each of those runs */
};

/* The set's images must be sorted. Returns an array, with the earliest median first. */
struct mark_total *mark_totals_sum(const struct trace_set *set);
