/*
 * Simulates the page faults of start-ups in a layout of the code. A call touches its whole
 * function.
 */
#pragma once

#include "collector/analysis/start_ups.h"
#include "collector/order/reads.h"
#include "formats/model/program.h"

/* Means over the start-ups, by weight. */
struct paging_cost {
	double pages;  /* of 4 KiB */
	double blocks; /* of 64 KiB, which one minor fault maps (the kernel's fault-around) */
	double reads;  /* the major faults, when the file is not in memory */
};

/* Without an order, with it, and at best. */
struct cost_comparison {
	struct paging_cost before, after, floor;
	struct read_ahead read_ahead;
};

/* With `addresses` NULL, the functions are where the program has them. */
struct paging_cost paging_cost(const struct program *program, const uint64_t *addresses,
			       const struct start_up *start_ups, size_t count,
			       struct read_ahead read_ahead);
/* The least possible: as if each start-up had its functions to itself, without gaps. */
struct paging_cost paging_floor(const struct program *program, const struct start_up *start_ups,
				size_t count, struct read_ahead read_ahead);
/* Both of those, for a layout that puts the functions at `addresses`. */
struct cost_comparison paging_compare(const struct program *program, const uint64_t *addresses,
				      const struct start_up *start_ups, size_t count,
				      struct read_ahead read_ahead);
