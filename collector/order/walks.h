/* Start-ups as the optimiser takes them: the pieces that each needs, in order. */
#pragma once

#include "collector/analysis/start_ups.h"
#include "collector/order/pieces.h"

struct walk {
	uint32_t *pieces; /* an array, without repeats */
	double weight;	  /* all of them add up to 1 */
};

/*
 * Returns an array that depends neither on the order of the start-ups, nor on whether one is
 * repeated or weighted. A function that traces cannot show follows its caller. A long start-up
 * gives a walk for each of its stages, so that a late call counts for less than an early one.
 */
struct walk *walks_make(const struct program *program, const struct pieces *pieces,
			const struct start_up *start_ups, size_t count);
void walks_free(struct walk *walks);

/* Small enough not to count, but a trace of weight 0 still has its functions placed. */
static inline double start_up_weight(const struct start_up *start_up)
{
	return start_up->weight ? (double)start_up->weight : 1.0 / 1024;
}
