/* Sets of stretches of time, as arrays. */
#pragma once

#include <stdint.h>

struct interval {
	uint64_t start_ns, end_ns;
	uint64_t earlier_ns; /* the length of all before it, once they are united */
};

/* Adds those of `more`, which is an array too. */
void intervals_add_all(struct interval **intervals, const struct interval *more);
/* Sorts them, and joins those that overlap. The next two need this. */
void intervals_unite(struct interval *intervals);

/* How much of the time from `start_ns` to `end_ns` they cover. */
uint64_t intervals_overlap(const struct interval *intervals, uint64_t start_ns, uint64_t end_ns);
/* The length of those that lie wholly in that time. */
uint64_t intervals_within(const struct interval *intervals, uint64_t start_ns, uint64_t end_ns);
