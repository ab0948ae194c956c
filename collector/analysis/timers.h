/* A set's regions, summed over its processes and runs. */
#pragma once

#include "collector/analysis/statistics.h"
#include "formats/model/region_replay.h"

enum timer_figure {
	TIMER_SELF_NS,
	TIMER_WALL_NS, /* of the outermost, where a region recurses */
	TIMER_COUNT,
	TIMER_FIGURE_COUNT,
};

struct timer_run {
	uint32_t run; /* counts only the runs that are summed */
	uint64_t figures[TIMER_FIGURE_COUNT];
};

/* A region, or one kind of activity in it. */
struct timer {
	uint32_t region; /* a label, or NO_LABEL for activities outside any */
	uint32_t kind;	 /* a label, or NO_LABEL for the region itself */
	uint64_t figures[TIMER_FIGURE_COUNT];
	uint64_t left_open;
	struct region_counters counters;    /* like the wall time, they include inner regions */
	uint64_t unmeasured[COUNTER_COUNT]; /* the spans that lack each */
	struct timer_run *runs;		    /* an array of those in which it occurs */
	struct timer *activities;	    /* an array */
};

/* One kind of activity, in all regions. */
struct activity_kind {
	uint32_t label;
	uint64_t self_ns;
};

struct timers {
	struct timer *regions;	     /* an array, with the most self time first */
	struct activity_kind *kinds; /* an array, by first end */
	uint32_t runs;
	uint32_t events; /* of all those runs */
	uint64_t processes;
	uint64_t self_ns, left_open;
	bool is_delayed; /* some region waited for onset, which none of these times includes */
};

/* The set's images must be sorted. `program` is a glob for their executables, or NULL. */
struct timers timers_sum(const struct trace_set *set, const char *program);
void timers_free(struct timers *timers);

/* The figure in each run, with 0 where it does not occur. The caller frees the values. */
struct sparse_sample timer_per_run(const struct timers *timers, const struct timer *timer,
				   enum timer_figure figure);
/* The summary of that sample. */
struct sample_summary timer_spread(const struct timers *timers, const struct timer *timer,
				   enum timer_figure figure);
/* How many of its spans lack counters, where others of them were counted. */
uint64_t timer_uncounted(const struct timer *region);
/* All 0 for NO_LABEL. */
struct trace_label timer_label(const struct trace_set *set, uint32_t label);
/* NULL if the region has none of this kind. */
const struct timer *timer_activity(const struct timer *region, uint32_t kind);
