/* How the causes of wall time changed between two sets. */
#pragma once

#include "collector/analysis/explanation.h"
#include "collector/analysis/newcomers.h"

struct cause_change {
	/* The change's, or else the base's. A function without a symbol is left out of it. */
	struct cause_key key;
	uint64_t ns[SIDE_COUNT], counts[SIDE_COUNT];
	double variances[SIDE_COUNT];
	bool is_beyond_noise;
};

struct cause_changes {
	bool is_recorded;	      /* in both sets; otherwise the rest is empty */
	bool knows_noise;	      /* both have several runs */
	bool has_samples[SIDE_COUNT]; /* in all its runs */
	bool is_cold[SIDE_COUNT];     /* in any */
	uint64_t runs[SIDE_COUNT], wall_ns[SIDE_COUNT];
	uint64_t by_state[SIDE_COUNT][STATE_COUNT]; /* the sums of the changes */
	struct cause_change *changes; /* an array, with the largest difference first */
};

/* Files are matched by their base names. `program` is a glob, or NULL. */
struct cause_changes cause_changes_find(const struct trace_set sets[SIDE_COUNT],
					const char *program, double confidence);

static inline uint64_t cause_change_size(const struct cause_change *change)
{
	const uint64_t base = change->ns[SIDE_BASE], now = change->ns[SIDE_CHANGE];

	return now > base ? now - base : base - now;
}
