#include "collector/order/dominators.h"

#include "formats/base/containers.h"

/* By the number of a node in a depth-first search, in which the root is 0. */
struct vertex {
	uint32_t node, parent;
	uint32_t semidominator, dominator;
	/* A forest of the vertices that are done, with compressed paths. */
	uint32_t ancestor, least; /* the least semidominator on the way there */
	uint32_t last_source;	  /* in `sources`, or 0 */
};

/* One of a list of the vertices that lead to another. */
struct source {
	uint32_t vertex, previous;
};

struct finder {
	struct graph graph;
	uint32_t *number_of;	 /* for each node, or 0 */
	struct vertex *vertices; /* arrays */
	struct source *sources;
	uint32_t *path;
};

static void search_from(struct finder *finder, uint32_t entry)
{
	struct step {
		uint32_t source, node;
	} *stack = NULL;

	arrput(stack, ((struct step){ 0, entry }));
	while (arrlen(stack)) {
		const struct step step = arrpop(stack);
		uint32_t *number = &finder->number_of[step.node];

		if (!*number) {
			*number = (uint32_t)arrlenu(finder->vertices);
			arrput(finder->vertices, ((struct vertex){ step.node, step.source,
								   .ancestor = step.source }));
			for (uint32_t edge = finder->graph.first_edge[step.node + 1];
			     edge > finder->graph.first_edge[step.node]; edge--)
				arrput(stack,
				       ((struct step){ *number, finder->graph.edges[edge - 1] }));
		}
		arrput(finder->sources,
		       ((struct source){ step.source, finder->vertices[*number].last_source }));
		finder->vertices[*number].last_source = (uint32_t)arrlenu(finder->sources) - 1;
	}
	arrfree(stack);
}

/* The least semidominator of `number` and its ancestors, as far as they come after `current`. */
static uint32_t least_above(struct finder *finder, uint32_t number, uint32_t current)
{
	struct vertex *vertices = finder->vertices;

	for (uint32_t at = number; vertices[at].ancestor > current; at = vertices[at].ancestor)
		arrput(finder->path, at);
	while (arrlen(finder->path)) {
		struct vertex *vertex = &vertices[arrpop(finder->path)];
		const struct vertex *above = &vertices[vertex->ancestor];

		vertex->least = above->least < vertex->least ? above->least : vertex->least;
		vertex->ancestor = above->ancestor;
	}
	return vertices[number].least;
}

static void find_semidominators(struct finder *finder)
{
	for (uint32_t number = (uint32_t)arrlenu(finder->vertices) - 1; number > 0; number--) {
		struct vertex *vertex = &finder->vertices[number];
		uint32_t least = number;

		for (uint32_t at = vertex->last_source; at; at = finder->sources[at].previous) {
			const uint32_t source = finder->sources[at].vertex;
			const uint32_t candidate =
				source <= number ? source : least_above(finder, source, number);

			least = candidate < least ? candidate : least;
		}
		vertex->semidominator = vertex->least = least;
	}
}

uint32_t *dominators_find(struct graph graph, const uint32_t *entries, uint32_t **preorder)
{
	struct finder finder = { graph,
				 .number_of = memory_zeroed(graph.node_count, sizeof(uint32_t)) };
	uint32_t *dominators = memory_zeroed(graph.node_count, sizeof(*dominators));

	arrput(finder.vertices, ((struct vertex){ .node = NO_DOMINATOR }));
	arrput(finder.sources, ((struct source){ 0 }));
	array_each(entry, entries)
		search_from(&finder, *entry);
	for (uint32_t node = 0; node < graph.node_count; node++)
		if (!finder.number_of[node])
			search_from(&finder, node);
	find_semidominators(&finder);
	*preorder = memory_zeroed(graph.node_count, sizeof(**preorder));
	for (uint32_t number = 1; number <= graph.node_count; number++) {
		struct vertex *vertex = &finder.vertices[number];

		vertex->dominator = vertex->parent;
		while (vertex->dominator > vertex->semidominator)
			vertex->dominator = finder.vertices[vertex->dominator].dominator;
		dominators[vertex->node] = finder.vertices[vertex->dominator].node;
		(*preorder)[number - 1] = vertex->node;
	}
	arrfree(finder.vertices);
	arrfree(finder.sources);
	arrfree(finder.path);
	free(finder.number_of);
	return dominators;
}
