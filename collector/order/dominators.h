/* The dominator tree of a graph, by the Semi-NCA algorithm of Georgiadis, Tarjan and Werneck. */
#pragma once

#include <stdint.h>

struct graph {
	uint32_t node_count;
	const uint32_t *first_edge; /* for each node, and one more for the end */
	const uint32_t *edges;	    /* the nodes that they lead to */
};

#define NO_DOMINATOR UINT32_MAX

/*
 * Returns each node's immediate dominator, below a root that leads to the `entries`, an array, and
 * to whatever those do not reach. That root is NO_DOMINATOR. `preorder` gets all the nodes, each
 * after its dominator. The caller frees both.
 */
uint32_t *dominators_find(struct graph graph, const uint32_t *entries, uint32_t **preorder);
