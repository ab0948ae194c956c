/* Tries layouts of the hot atoms out, by simulating each scenario on each of the deployment's
 * machines.
 */
#pragma once

#include "collector/order/deployment.h"
#include "collector/order/groups.h"

/* A scenario's first use of a page of a piece. */
struct touch {
	uint32_t piece, page;
};

struct trial {
	const struct scenarios *scenarios;
	const struct deployment_machines *machines;
	struct touch *touches[MAX_SCENARIOS]; /* arrays */
	uint64_t *sizes;		      /* an array, by piece */
	uint32_t *first_pages;		      /* for each piece */
	struct file_reads reads;
};

/* `pieces` is an array of the stretches of `layout` that can change places. */
void trial_init(struct trial *trial, const struct scenarios *scenarios,
		const struct deployment_machines *machines, const uint32_t *layout,
		const struct group *pieces);
void trial_free(struct trial *trial);

/*
 * With the pieces in this sequence: the product of the machines' mean major faults, in which a gain
 * of some percent counts the same on each.
 */
double trial_cost(struct trial *trial, const uint32_t *sequence);
