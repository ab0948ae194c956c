/* Splits the needs into groups that the same scenarios want, each in the order of its calls. */
#pragma once

#include "collector/order/demand.h"

/* A node in the tree of splits. */
struct group {
	uint32_t first, count; /* in `needs` */
	float size;
	uint32_t halves; /* the first of its two, or 0 if it is not split */
};

struct groups {
	struct group *tree; /* an array, in which a group comes before its halves */
	uint32_t *needs;    /* an array of all their numbers */
};

void groups_find(struct groups *groups, const struct demand *demand);
void groups_free(struct groups *groups);
