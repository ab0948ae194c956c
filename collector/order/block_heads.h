/*
 * Makes start-ups enter each read-ahead window of the layout at its beginning.
 *
 * Where the kernel reads only forwards, a window that is entered in the middle costs a read, and
 * another whenever something further back is called. So the layout is cut into blocks of one
 * window, and each begins with its heads: the atoms by which the scenarios enter it.
 */
#pragma once

#include "collector/order/deployment.h"
#include "collector/order/scenarios.h"

/* Changes a layout of the hot atoms, if that saves faults on the machines. Returns whether. */
bool block_heads_place(const struct scenarios *scenarios,
		       const struct deployment_machines *machines, uint32_t *layout);
