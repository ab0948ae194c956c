/*
 * Clusters any number of footprints into at most 64 scenarios, which bounds the cost of later
 * steps.
 *
 * Footprints are compared as sets of atoms, by their Jaccard distance, which MinHash sketches
 * estimate. Greedy k-centre clustering picks the centres, and each footprint joins the nearest.
 */
#pragma once

#include "collector/order/float4.h"
#include "collector/order/footprints.h"

enum {
	MAX_SCENARIOS = 64,
	MAX_VECTORS = MAX_SCENARIOS / 4,
};

/* A number for each scenario, and the same as vectors. Unused scenarios have weight 0. */
union per_scenario {
	float each[MAX_SCENARIOS];
	float4 vectors[MAX_VECTORS];
};

/* An atom that some footprint has. Later steps know it by its number in `hot_atoms`. */
struct hot_atom {
	uint32_t atom;
	float size;
	union per_scenario chance; /* the share of the scenario's weight that touches it */
	union per_scenario rank;   /* its place in the scenario's call order, from 1, or 0 */
};

struct scenarios {
	size_t count, vector_count;
	union per_scenario weight;
	struct hot_atom *hot_atoms;	      /* an array, by atom */
	uint32_t *call_orders[MAX_SCENARIOS]; /* arrays of hot atoms, by rank */
};

void scenarios_cluster(struct scenarios *scenarios, const struct atoms *atoms,
		       struct footprint *footprints);
void scenarios_free(struct scenarios *scenarios);
