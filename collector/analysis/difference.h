/* What changed between two sets: in their time, their regions, and in what their start-ups use. */
#pragma once

#include "collector/analysis/cause_changes.h"
#include "collector/analysis/newcomers.h"
#include "collector/analysis/run_outline.h"
#include "collector/analysis/timers.h"

#define DIFFERENCE_CONFIDENCE 0.95

/* The texts point into the sets. */
struct timer_change {
	const char *group, *name; /* the name is NULL for activities outside any region */
	const char *activity;	  /* or NULL */
	const struct timer *timers[SIDE_COUNT];	      /* NULL where it does not occur */
	double means[SIDE_COUNT][TIMER_FIGURE_COUNT]; /* for each run */
	enum {
		NOISE_UNKNOWN, /* a side has only one run */
		NOISE_WITHIN,
		NOISE_BEYOND,
	} noise; /* of the self time */
};

struct difference {
	struct timers timers[SIDE_COUNT];
	struct timer_change *changes; /* an array, with the largest change in self time first */
	struct run_tally runs[SIDE_COUNT]; /* of the whole sets */
	struct newcomers newcomers;
	struct cause_changes causes;
};

struct difference difference_find(const struct trace_set sets[SIDE_COUNT], const char *program);
void difference_free(struct difference *difference);
