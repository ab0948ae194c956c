/* A summary of each run, and the choice of the runs and images to draw where there are too many. */
#pragma once

#include "collector/analysis/process_tree.h"

#define NO_ROW SIZE_MAX

struct run_outline {
	uint32_t run;
	const struct tree_row *rows;
	size_t row_count;
	uint64_t duration_ns; /* until its last process ended */
	uint64_t delay_ns;    /* the part of that which is onset's */
	uint64_t processes, calls;
	bool has_failed; /* its command, not just some child; or it fell short */
};

/* What runs are ranked and compared by. */
static inline uint64_t run_own_time(const struct run_outline *outline)
{
	return outline->duration_ns - outline->delay_ns;
}

/* An array, with the fastest first. It leaves out the traces of LLVM profiles, which have no times.
 */
struct run_outline *runs_outline(const struct trace_set *set, const struct tree_row *rows);

struct run_tally {
	uint64_t all, failed, delay_ns;
};

/* Of the runs that have times. The set's images must be sorted. */
struct run_tally runs_tally(const struct trace_set *set);

/*
 * At most `limit` of them, as an array in the same order: the median, the slowest, the fastest,
 * one that failed, and then others at even steps.
 */
struct run_outline *runs_pick(const struct run_outline *outlines, size_t limit);

/* For each row, that of the image that forked or exec'd it, or NO_ROW. The caller frees it. */
size_t *run_find_origins(const struct run_outline *outline);

/*
 * A flag for each row, set for at most `limit`: the images that failed, lack something or have
 * marks or regions, then the longest, each with all that led to it. The caller frees it.
 */
bool *run_pick_rows(const struct run_outline *outline, const size_t *origins, size_t limit);
