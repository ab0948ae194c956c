/* Judges a comparison by limits on how far each figure may rise above the first command's. */
#pragma once

#include "collector/analysis/comparison.h"

enum metric {
	METRIC_WALL,
	METRIC_CPU,
	METRIC_MINOR_FAULTS,
	METRIC_MAJOR_FAULTS,
	METRIC_MAX_RSS,
	METRIC_READ_BYTES,
	METRIC_INSTRUCTIONS,
	METRIC_COUNT,
};

struct metric_facts {
	const char *name;   /* after --fail-if */
	const char *title;  /* in a sentence */
	enum figure figure; /* CPU time adds the system time to it */
	double step;	    /* the least that it can be above zero */
};

extern const struct metric_facts metrics[METRIC_COUNT];

struct gate_limit {
	enum metric metric;
	double percent;
};

enum gate_outcome {
	GATE_PASSED,
	GATE_DOUBTFUL, /* it passes, but its interval reaches beyond the limit */
	GATE_EXCEEDED,
	GATE_UNMEASURED,
};

/* One limit, applied to one command after the first. */
struct gate_check {
	const struct compared_command *command;
	struct gate_limit limit;
	enum gate_outcome outcome;
	struct ratio ratio;
	double base_median, median; /* NaN for the command that lacks the figure */
};

/* Both are arrays. A comparison that was cut short has no checks. */
struct gate_check *gate_judge(const struct comparison *comparison, const struct gate_limit *limits);

static inline double ratio_as_percent(double ratio)
{
	return (ratio - 1) * 100;
}
