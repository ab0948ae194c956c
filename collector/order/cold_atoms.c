#include "collector/order/cold_atoms.h"

#include "collector/order/dominators.h"

/* A node of the reference graph, with all that it dominates. */
struct feature {
	uint32_t node;
	uint32_t first_function; /* as they were linked; a table has that of its first member */
	uint32_t node_count;
	uint64_t size;
	uint64_t key; /* for its place among those with the same dominator */
};

/* The hot functions and what nothing refers to, as an array. */
static uint32_t *list_entries(const struct program *program, const struct atoms *atoms,
			      const bool *is_placed)
{
	bool *is_referred_to = memory_zeroed(program_node_count(program), sizeof(bool));
	uint32_t *entries = NULL;

	for (uint32_t node = 0; node < program_node_count(program); node++)
		program_each_reference(referent, program, node)
			is_referred_to[*referent] |= *referent != node;
	for (uint32_t node = 0; node < program_node_count(program); node++) {
		const bool is_hot = node < arrlenu(program->functions) &&
				    (atoms->of_function[node] == NO_ATOM ||
				     is_placed[atoms->of_function[node]]);

		if (is_hot)
			program_each_reference(referent, program, node)
				arrput(entries, *referent);
		if (is_hot || !is_referred_to[node])
			arrput(entries, node);
	}
	free(is_referred_to);
	return entries;
}

static int by_key(const void *left, const void *right)
{
	const struct feature *a = left, *b = right;

	return COMPARE(a->key, b->key) ?: COMPARE(a->node, b->node);
}

/*
 * Returns the nodes in the tree's preorder. The outermost features stay as they were linked, near
 * their relatives. Within one the smallest parts come first, so that most are near their caller.
 */
static uint32_t *list_in_preorder(const struct program *program, const uint32_t *dominators,
				  const uint32_t *top_down)
{
	const uint32_t count = (uint32_t)program_node_count(program);
	struct feature *features = memory_zeroed(count, sizeof(*features));
	uint32_t *offsets = memory_zeroed(count, sizeof(*offsets));
	uint32_t *filled = memory_zeroed(count + 1, sizeof(*filled));
	uint32_t *nodes = memory_zeroed(count, sizeof(*nodes));

	for (uint32_t place = count; place-- > 0;) {
		const uint32_t node = top_down[place], above = dominators[node];
		struct feature *feature = &features[node];

		feature->node = node;
		feature->node_count++;
		if (node < arrlenu(program->functions)) {
			feature->first_function = node;
			feature->size += program->functions[node].size;
		}
		feature->key = above == NO_DOMINATOR ? feature->first_function : feature->size;
		if (above == NO_DOMINATOR)
			continue;
		features[above].first_function = feature->first_function;
		features[above].node_count += feature->node_count;
		features[above].size += feature->size;
	}
	qsort(features, count, sizeof(*features), by_key);
	for (const struct feature *feature = features; feature < features + count; feature++) {
		const uint32_t above = dominators[feature->node];
		uint32_t *siblings = &filled[above == NO_DOMINATOR ? count : above];

		offsets[feature->node] = *siblings;
		*siblings += feature->node_count;
	}
	for (const uint32_t *node = top_down; node < top_down + count; node++) {
		if (dominators[*node] != NO_DOMINATOR)
			offsets[*node] += offsets[dominators[*node]] + 1;
		nodes[offsets[*node]] = *node;
	}
	free(filled);
	free(offsets);
	free(features);
	return nodes;
}

void cold_atoms_append(uint32_t **layout, const struct program *program, const struct atoms *atoms)
{
	const struct graph graph = { (uint32_t)program_node_count(program),
				     program->first_reference, program->references };
	bool *is_placed = memory_zeroed(arrlenu(atoms->list), sizeof(*is_placed));
	uint32_t *entries, *dominators, *top_down, *nodes;

	array_each(atom, *layout)
		is_placed[*atom] = true;
	entries = list_entries(program, atoms, is_placed);
	dominators = dominators_find(graph, entries, &top_down);
	nodes = list_in_preorder(program, dominators, top_down);
	for (const uint32_t *node = nodes; node < nodes + graph.node_count; node++) {
		const uint32_t atom =
			*node < arrlenu(program->functions) ? atoms->of_function[*node] : NO_ATOM;

		if (atom != NO_ATOM && !is_placed[atom]) {
			is_placed[atom] = true;
			arrput(*layout, atom);
		}
	}
	free(nodes);
	free(top_down);
	free(dominators);
	arrfree(entries);
	free(is_placed);
}
