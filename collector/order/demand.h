/*
 * Any number of walks, boiled down to a few dozen scenarios. Each scenario is a group of similar
 * walks, and gives each piece a chance of being needed, and a time.
 */
#pragma once

#include "collector/order/quad.h"
#include "collector/order/walks.h"

enum {
	MAX_SCENARIOS = 64,
	MAX_QUADS = MAX_SCENARIOS / 4,
};

/* A number for each scenario. */
union per_scenario {
	float each[MAX_SCENARIOS];
	quad quads[MAX_QUADS];
};

/* A piece that some walk needs. */
struct need {
	uint32_t piece;
	float size;
	union per_scenario chance;
	union per_scenario time; /* its rank, where the chance is not 0 */
};

struct demand {
	size_t scenario_count, quad_count;
	union per_scenario weight;
	struct need *needs;		    /* an array, by piece */
	uint32_t *timelines[MAX_SCENARIOS]; /* arrays of needs, by time */
};

void demand_find(struct demand *demand, const struct pieces *pieces, struct walk *walks);
void demand_free(struct demand *demand);

/* The mean of a number over the scenarios. */
static inline float demand_weigh(const struct demand *demand, const union per_scenario *value)
{
	quad sum = { 0 };

	for (size_t index = 0; index < demand->quad_count; index++)
		sum += demand->weight.quads[index] * value->quads[index];
	return quad_sum(sum);
}
