#include "collector/order/walks.h"

#include <xxhash.h>

struct walker {
	const struct program *program;
	const struct pieces *pieces;
	uint32_t **hidden; /* for each node, an array of those that lead to invisible functions */
	uint32_t *node_stamps, *piece_stamps, stamp;
	uint32_t *stack;
	uint32_t *path;
};

struct hashed_walk {
	XXH128_hash_t key;
	struct walk value;
};

/* Whether the node is an invisible function, or a table with one. */
static bool is_hidden(const struct walker *walker, uint32_t node)
{
	return node < arrlenu(walker->program->functions)
		       ? walker->program->functions[node].is_invisible
		       : walker->hidden[node] != NULL;
}

static void find_hidden(struct walker *walker)
{
	const struct program *program = walker->program;

	/* Backwards, since the tables come last and functions refer to them. */
	for (size_t node = program_node_count(program); node-- > 0;)
		program_each_reference(target, program, node) if (is_hidden(walker, *target))
			arrput(walker->hidden[node], *target);
}

static void visit(struct walker *walker, uint32_t function)
{
	arrput(walker->stack, function);
	while (arrlen(walker->stack)) {
		const uint32_t node = arrpop(walker->stack);
		const uint32_t piece = node < arrlenu(walker->program->functions)
					       ? walker->pieces->of_function[node]
					       : NO_PIECE;

		if (walker->node_stamps[node] == walker->stamp)
			continue;
		walker->node_stamps[node] = walker->stamp;
		if (piece != NO_PIECE && walker->piece_stamps[piece] != walker->stamp) {
			walker->piece_stamps[piece] = walker->stamp;
			arrput(walker->path, piece);
		}
		for (size_t index = arrlenu(walker->hidden[node]); index-- > 0;)
			arrput(walker->stack, walker->hidden[node][index]);
	}
}

static void add_walk(struct hashed_walk **walks, const uint32_t *path, double weight)
{
	const size_t size = arrlenu(path) * sizeof(*path);
	struct walk walk = { .weight = weight };
	struct hashed_walk *known;
	XXH128_hash_t hash;

	if (!size)
		return;
	hash = XXH3_128bits(path, size);
	known = hmgetp_null(*walks, hash);
	if (known) {
		known->value.weight += weight;
		return;
	}
	memcpy(arraddnptr(walk.pieces, arrlenu(path)), path, size);
	hmput(*walks, hash, walk);
}

/* Each stage takes half of the weight that is left. Halves add up exactly. */
static void walk_through(struct walker *walker, const struct start_up *start_up,
			 struct hashed_walk **walks)
{
	double weight = start_up_weight(start_up);
	size_t stage = 0;

	if (!arrlen(start_up->functions))
		return;
	walker->stamp++;
	array_clear(walker->path);
	array_each(root, walker->program->roots)
		if (is_hidden(walker, *root))
			visit(walker, *root);
	for (size_t rank = 0; rank < arrlenu(start_up->functions); rank++) {
		for (; stage < arrlenu(start_up->stage_ends) && start_up->stage_ends[stage] == rank;
		     stage++) {
			weight /= 2;
			add_walk(walks, walker->path, weight);
		}
		visit(walker, start_up->functions[rank]);
	}
	add_walk(walks, walker->path, weight);
}

static int by_hash(const void *left, const void *right)
{
	return XXH128_cmp(left, right);
}

/* Frees `hashed`. */
static struct walk *put_in_order(struct hashed_walk *hashed)
{
	struct walk *walks = NULL;
	double total = 0;

	if (hmlen(hashed))
		qsort(hashed, hmlenu(hashed), sizeof(*hashed), by_hash);
	for (size_t index = 0; index < hmlenu(hashed); index++) {
		arrput(walks, hashed[index].value);
		total += hashed[index].value.weight;
	}
	array_each(walk, walks)
		walk->weight /= total;
	hmfree(hashed);
	return walks;
}

struct walk *walks_make(const struct program *program, const struct pieces *pieces,
			const struct start_up *start_ups, size_t count)
{
	const size_t nodes = program_node_count(program) ?: arrlenu(program->functions);
	struct walker walker = {
		.program = program,
		.pieces = pieces,
		.hidden = memory_zeroed(nodes, sizeof(*walker.hidden)),
		.node_stamps = memory_zeroed(nodes, sizeof(uint32_t)),
		.piece_stamps = memory_zeroed(arrlenu(pieces->list), sizeof(uint32_t)),
	};
	struct hashed_walk *walks = NULL;

	find_hidden(&walker);
	for (size_t index = 0; index < count; index++)
		walk_through(&walker, &start_ups[index], &walks);
	for (size_t node = 0; node < nodes; node++)
		arrfree(walker.hidden[node]);
	free(walker.hidden);
	free(walker.node_stamps);
	free(walker.piece_stamps);
	arrfree(walker.stack);
	arrfree(walker.path);
	return put_in_order(walks);
}

void walks_free(struct walk *walks)
{
	array_each(walk, walks)
		arrfree(walk->pieces);
	arrfree(walks);
}
