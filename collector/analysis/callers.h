/*
 * A large program's time is spread over thousands of functions, and the hottest tells little. This
 * finds the caller under which much of it lies.
 */
#pragma once

#include "formats/model/stacks.h"

/* The texts are the set's. */
struct hot_caller {
	struct caller_key {
		const char *program, *module; /* that computes */
		const char *function;	      /* in any module; NULL for the total */
	} key;
	uint64_t ns;
	double height; /* the sum, by time, of its distances from the innermost frame */
};

/* Its members are maps. A trail is the named functions of a stack, and 0 is the empty one. */
struct caller_tally {
	struct trail_link *links; /* these two are of the current run */
	struct trail_time *times;
	struct hot_caller *callers;
};

uint32_t callers_trail_of(struct caller_tally *tally, const struct trace_set *set,
			  struct trace_stack stack);
void callers_charge(struct caller_tally *tally, const char *program, const char *module,
		    uint32_t trail, uint64_t ns);
/* Trails mean nothing after this. */
void callers_end_run(struct caller_tally *tally);
/*
 * Frees the tally. Returns a map by program and module, whose keys lack the function: the
 * innermost caller that has a quarter of their time, with its mean per run.
 */
struct chosen_caller {
	struct caller_key key;
	struct hot_caller value;
} * callers_choose(struct caller_tally *tally, uint64_t runs);
