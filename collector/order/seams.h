/*
 * Keeps large functions off the seams, where one read of a start-up ends and its next begins.
 *
 * A function's later pages often run only after its callees, which follow it in the layout. If it
 * lies across a seam, a callee's fault starts the next read beyond those pages. Where the kernel
 * reads only forwards, they then cost a read of their own.
 */
#pragma once

#include "collector/order/deployment.h"
#include "collector/order/scenarios.h"

/* A walk through a layout of the hot atoms, which may change what lies ahead. */
struct layout_walk {
	const struct scenarios *scenarios;
	uint32_t *layout;
	size_t place;
	uint64_t offset; /* of the atom at that place */
};

void layout_walk_step(struct layout_walk *walk);

/*
 * Walks up to the seam. An atom that would run over it waits behind those of the next `reach` bytes
 * that can fill the room.
 */
void seam_fill(struct layout_walk *walk, uint64_t seam, uint64_t reach);

/* Changes a layout of the hot atoms, for the seams of each scenario on each of the machines. */
void seams_clear(const struct scenarios *scenarios, const struct deployment_machines *machines,
		 uint32_t *layout);
