#include "collector/order/unseen.h"

/* Roughly the chance that a function runs, given that one thing which leads to it does. */
#define FROM_CALLER 0.12F
#define FROM_TABLE 0.06F
#define FROM_NEIGHBOURS 0.15F
/* Each further neighbour counts for this much of the one before. */
#define FADING 0.75F
#define LEAST_CHANCE 0.01F

enum {
	ROUNDS = 3,
	/*
	 * Guesses are called in no known order, so their own reads are many. They pay only by being
	 * few beside the traced bytes, and beside the rest, from which they spare reads.
	 */
	SHARE_OF_TRACED = 3,
	SHARE_OF_REST = 32,
	MIN_BUDGET = 64 << 10,
};

struct candidate {
	uint32_t piece;
	float worth; /* its chance for each byte */
};

static float either(float a, float b)
{
	return a + b - a * b;
}

/* Returns 1 for the nodes of the walks' pieces, and 0 for the others. */
static float *mark_called(const struct program *program, const struct pieces *pieces,
			  const bool *is_needed)
{
	float *chances = memory_zeroed(program_node_count(program), sizeof(*chances));

	for (size_t function = 0; function < arrlenu(program->functions); function++)
		if (pieces->of_function[function] != NO_PIECE)
			chances[function] = is_needed[pieces->of_function[function]];
	return chances;
}

/* Linkers keep a source file's functions together, and those tend to run together. */
static float *weigh_neighbours(const struct program *program, const float *called)
{
	const size_t count = arrlenu(program->functions);
	float *chances = memory_zeroed(program_node_count(program), sizeof(*chances));
	float left = 0, right = 0;

	for (size_t index = 0; index < count; index++) {
		left = left * FADING + called[index] * (1 - FADING);
		right = right * FADING + called[count - 1 - index] * (1 - FADING);
		chances[index] += FROM_NEIGHBOURS * left / 2;
		chances[count - 1 - index] += FROM_NEIGHBOURS * right / 2;
	}
	return chances;
}

/* A table is in use as far as code that runs refers to it. */
static void spread(const struct program *program, const float *chances, float *next)
{
	const size_t function_count = arrlenu(program->functions);

	for (size_t node = 0; node < program_node_count(program); node++) {
		const float chance = node < function_count ? chances[node] : next[node];
		const float strength = node < function_count ? FROM_CALLER : FROM_TABLE;

		program_each_reference(target, program, node)
		{
			if (*target < function_count)
				next[*target] = either(next[*target], chance * strength);
			else if (chance > next[*target])
				next[*target] = chance;
		}
	}
}

static float *estimate_chances(const struct program *program, const struct pieces *pieces,
			       const bool *is_needed)
{
	const size_t count = program_node_count(program);
	float *chances = mark_called(program, pieces, is_needed);
	float *known = weigh_neighbours(program, chances);
	float *next = memory_zeroed(count, sizeof(*next));

	for (size_t node = 0; node < count; node++)
		known[node] = chances[node] = either(known[node], chances[node]);
	for (size_t round = 0; round < ROUNDS; round++) {
		memcpy(next, known, count * sizeof(*next));
		spread(program, chances, next);
		memcpy(chances, next, count * sizeof(*next));
	}
	free(next);
	free(known);
	return chances;
}

static int by_worth(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->worth, a->worth) ?: COMPARE(a->piece, b->piece);
}

static int ascending(const void *left, const void *right)
{
	return COMPARE(*(const uint32_t *)left, *(const uint32_t *)right);
}

/* An array, with the most worth first. */
static struct candidate *list_candidates(const struct program *program, const struct pieces *pieces,
					 const bool *is_needed)
{
	float *chances = estimate_chances(program, pieces, is_needed);
	struct candidate *candidates = NULL;

	for (uint32_t piece = 0; piece < arrlenu(pieces->list); piece++) {
		float chance = 0, worth;

		piece_each_part(part, pieces, piece) for (uint32_t index = 0;
							  index < part->function_count; index++)
			chance = either(chance, chances[part->first_function + index]);
		worth = chance / (float)(pieces->list[piece].size + 1);
		if (!is_needed[piece] && chance >= LEAST_CHANCE)
			arrput(candidates, ((struct candidate){ .piece = piece, .worth = worth }));
	}
	array_sort(candidates, by_worth);
	free(chances);
	return candidates;
}

static uint64_t budget_for(const struct pieces *pieces, const bool *is_needed)
{
	uint64_t traced = 0, rest = 0, budget;

	for (size_t piece = 0; piece < arrlenu(pieces->list); piece++)
		*(is_needed[piece] ? &traced : &rest) += pieces->list[piece].size;
	budget = traced / SHARE_OF_TRACED;
	budget = budget < rest / SHARE_OF_REST ? budget : rest / SHARE_OF_REST;
	return budget > MIN_BUDGET ? budget : MIN_BUDGET;
}

uint32_t *unseen_likely(const struct program *program, const struct pieces *pieces,
			struct walk *walks)
{
	struct candidate *candidates;
	uint32_t *likely = NULL;
	uint64_t budget;
	bool *is_needed;

	if (!program_node_count(program))
		return NULL;
	is_needed = memory_zeroed(arrlenu(pieces->list), sizeof(*is_needed));
	array_each(walk, walks)
		array_each(piece, walk->pieces)
			is_needed[*piece] = true;
	budget = budget_for(pieces, is_needed);
	candidates = list_candidates(program, pieces, is_needed);
	array_each(candidate, candidates) {
		if (pieces->list[candidate->piece].size > budget)
			continue;
		budget -= pieces->list[candidate->piece].size;
		arrput(likely, candidate->piece);
	}
	/* As they were linked, so that what one new feature calls stays close together. */
	array_sort(likely, ascending);
	arrfree(candidates);
	free(is_needed);
	return likely;
}
