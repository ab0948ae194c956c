#include "collector/order/arrangement.h"

#include "collector/order/trial.h"

#include <sys/param.h>

/* These only bound the time, to about a tenth of a second. */
enum {
	MAX_SIMULATED_PAGES = 20 * 1000 * 1000,
	MAX_PIECES = 64,
};

/* Returns an array of at most `count` groups that hold all the hot atoms, in the tree's order. */
static struct group *cut_into_pieces(const struct groups *groups, size_t count)
{
	struct group *pieces = NULL;

	arrput(pieces, groups->tree[0]);
	while (arrlenu(pieces) < count) {
		ptrdiff_t largest = -1;
		uint32_t child;

		array_each(piece, pieces)
			if (piece->first_child &&
			    (largest < 0 || piece->size > pieces[largest].size))
				largest = piece - pieces;
		if (largest < 0)
			break;
		child = pieces[largest].first_child;
		pieces[largest] = groups->tree[child + 1];
		arrins(pieces, largest, groups->tree[child]);
	}
	return pieces;
}

static void move_piece(uint32_t *sequence, size_t from, size_t to)
{
	const uint32_t piece = sequence[from];

	for (; from < to; from++)
		sequence[from] = sequence[from + 1];
	for (; from > to; from--)
		sequence[from] = sequence[from - 1];
	sequence[to] = piece;
}

/* Goes round all the moves, until none gains or the tries are used up. */
static void improve(struct trial *trial, uint32_t *sequence, size_t tries)
{
	const size_t count = arrlenu(sequence), moves = count * count;
	double least = trial_cost(trial, sequence);

	for (size_t try = 0, last_gain = 0; try < tries && try - last_gain < moves; try++) {
		const size_t from = try / count % count, to = try % count;
		double cost;

		move_piece(sequence, from, to);
		cost = from == to ? least : trial_cost(trial, sequence);
		if (cost < least) {
			least = cost;
			last_gain = try;
		} else {
			move_piece(sequence, to, from);
		}
	}
}

static size_t affordable_tries(const struct scenarios *scenarios, size_t machine_count)
{
	double pages = 0;

	for (size_t scenario = 0; scenario < scenarios->count; scenario++)
		array_each(hot, scenarios->call_orders[scenario])
			pages += scenarios->hot_atoms[*hot].size / PAGE_BYTES;
	/* Each piece is at least one page more. */
	pages += (double)scenarios->count * MAX_PIECES;
	return (size_t)(MAX_SIMULATED_PAGES / pages / (double)machine_count);
}

uint32_t *arrangement_find(const struct scenarios *scenarios, const struct groups *groups,
			   const struct deployment_machines *machines)
{
	const size_t tries = affordable_tries(scenarios, machines->count);
	/* As many as can each be tried in every place. */
	struct group *pieces =
		cut_into_pieces(groups, MIN((size_t)__builtin_sqrt((double)tries), MAX_PIECES));
	uint32_t *sequence = NULL, *layout = NULL;
	struct trial trial;

	trial_init(&trial, scenarios, machines, groups->members, pieces);
	for (uint32_t piece = 0; piece < arrlenu(pieces); piece++)
		arrput(sequence, piece);
	improve(&trial, sequence, tries);
	array_each(piece, sequence)
		for (uint32_t member = 0; member < pieces[*piece].count; member++)
			arrput(layout, groups->members[pieces[*piece].first + member]);
	trial_free(&trial);
	arrfree(pieces);
	arrfree(sequence);
	return layout;
}
