#include "collector/order/dominators.h"
#include "formats/base/containers.h"
#include "tests/support/seeded.h"

#include <criterion/criterion.h>

TestSuite(collector_dominators, .timeout = 60);

enum {
	NODES = 24,
};

/* A bit for each node that `node` reaches without passing one of `reached`, and those. */
static uint32_t reach(struct graph graph, uint32_t node, uint32_t reached)
{
	if (reached >> node & 1)
		return reached;
	reached |= 1U << node;
	for (uint32_t edge = graph.first_edge[node]; edge < graph.first_edge[node + 1]; edge++)
		reached = reach(graph, graph.edges[edge], reached);
	return reached;
}

static uint32_t reach_from_all(struct graph graph, const uint32_t *entries, uint32_t reached)
{
	array_each(entry, entries)
		reached = reach(graph, *entry, reached);
	return reached;
}

static void expect_definition_holds(struct graph graph, const uint32_t *entries)
{
	uint32_t *top_down, *dominators = dominators_find(graph, entries, &top_down);
	uint32_t above[NODES] = { 0 }; /* a bit for each dominator */

	for (const uint32_t *node = top_down; node < top_down + NODES; node++)
		if (dominators[*node] != NO_DOMINATOR)
			above[*node] = above[dominators[*node]] | 1U << dominators[*node];
	for (uint32_t removed = 0; removed < NODES; removed++) {
		const uint32_t reached = reach_from_all(graph, entries, 1U << removed);

		for (uint32_t node = 0; node < NODES; node++)
			cr_assert_eq(above[node] >> removed & 1, !(reached >> node & 1));
	}
	free(top_down);
	free(dominators);
}

Test(collector_dominators, a_node_dominates_just_those_that_its_removal_cuts_off)
{
	for (uint64_t round = 0, seed = 1; round < 300; round++) {
		uint32_t first_edge[NODES + 1] = { 0 }, edges[NODES * 3], *entries = NULL;
		const struct graph graph = { NODES, first_edge, edges };

		for (uint32_t node = 0; node < NODES; node++) {
			first_edge[node + 1] = first_edge[node];
			for (uint64_t count = seeded_below(&seed, 4); count > 0; count--)
				edges[first_edge[node + 1]++] =
					(uint32_t)seeded_below(&seed, NODES);
		}
		for (uint32_t node = 0; node < NODES; node++)
			if (!(reach_from_all(graph, entries, 0) >> node & 1))
				arrput(entries, node);
		expect_definition_holds(graph, entries);
		arrfree(entries);
	}
}

Test(collector_dominators, a_chain_of_a_million_that_loops_back_takes_no_stack_and_little_time)
{
	const uint32_t count = 1000000;
	uint32_t *first_edge = NULL, *edges = NULL, *top_down, *dominators;

	for (uint32_t node = 0; node <= count; node++) {
		arrput(first_edge, 2 * node);
		arrput(edges, (node + 1) % count);
		arrput(edges, node / 2);
	}
	dominators = dominators_find((struct graph){ count, first_edge, edges }, NULL, &top_down);
	cr_expect_eq(dominators[count - 1], count - 2);
	free(top_down);
	free(dominators);
	arrfree(first_edge);
	arrfree(edges);
}
