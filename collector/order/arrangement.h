/*
 * Puts the groups in the order that causes the fewest major faults on the deployment's machines.
 *
 * The tree of groups is cut into pieces, largest first. A local search moves one piece at a time to
 * another place, simulates each scenario's start on each machine, and keeps the move if it gains.
 * Within a piece the groups stay in the tree's order, in which neighbours are alike already.
 */
#pragma once

#include "collector/order/deployment.h"
#include "collector/order/groups.h"

/* Returns a layout: an array of all the hot atoms' numbers. */
uint32_t *arrangement_find(const struct scenarios *scenarios, const struct groups *groups,
			   const struct deployment_machines *machines);
