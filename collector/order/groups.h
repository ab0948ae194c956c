/*
 * Splits the hot atoms into groups that the same scenarios use, by recursive bisection.
 *
 * A group costs a scenario the bytes that it reads of it, and a scenario that uses even a few of
 * its atoms reads most of it. As in k-means, a split starts from a seed, and atoms then change
 * sides until none lowers the mean cost. Each leaf ends up sorted by first use.
 */
#pragma once

#include "collector/order/scenarios.h"

/* A node in the tree of splits. */
struct group {
	uint32_t first, count; /* in `members` */
	float size;
	uint32_t first_child; /* the second follows it; 0 for a leaf */
};

struct groups {
	struct group *tree; /* an array, in which a group comes before its children */
	uint32_t *members;  /* an array of all the hot atoms' numbers */
};

void groups_find(struct groups *groups, const struct scenarios *scenarios, uint64_t window_bytes);
void groups_free(struct groups *groups);
