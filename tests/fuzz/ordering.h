/* Everything that ordering does with a program and its traces, for any input that was accepted. */
#pragma once

#include "collector/order/order_file.h"
#include "collector/order/paging.h"

/* Returns false if a promise is broken. */
static inline bool exercise_subject(const struct subject *subject, const struct link_map *map,
				    enum linker linker)
{
	const size_t count = arrlenu(subject->start_ups);
	const struct read_ahead read_ahead = { .bytes = 128 << 10 };
	struct paging_cost cost;
	uint64_t *addresses;
	uint8_t *text = NULL;
	struct order order;
	bool *is_placed, holds = true;

	order_make(&order, subject, count, map, linker);
	is_placed = memory_zeroed(arrlenu(order.pieces.list), sizeof(*is_placed));
	array_each(piece, order.sequence) {
		holds &= !is_placed[*piece];
		is_placed[*piece] = true;
	}
	array_each(start_up, subject->start_ups)
		array_each(function, start_up->functions)
			holds &= order.pieces.of_function[*function] == NO_PIECE ||
				 is_placed[order.pieces.of_function[*function]];
	addresses = order_addresses(&order, &subject->program);
	cost = paging_cost(&subject->program, addresses, subject->start_ups, count, read_ahead);
	holds &= cost.reads <= cost.pages &&
		 order_count_followed(&order, &subject->program, &subject->program) <=
			 order.needed_count;
	order_file_write(&text, &order, &subject->program);
	arrfree(text);
	free(addresses);
	free(is_placed);
	order_free(&order);
	return holds;
}

/* Orders all the set's modules as one, without a binary. */
static inline bool exercise_ordering(const struct trace_set *set)
{
	bool *is_chosen = memory_zeroed(arrlenu(set->modules), sizeof(*is_chosen));
	struct subject subject;
	bool holds = true;

	memset(is_chosen, true, arrlenu(set->modules));
	if (set->modules) {
		subject_from_traces(&subject, set, is_chosen);
		holds = exercise_subject(&subject, NULL, LINKER_LLD);
		subject_free(&subject);
	}
	free(is_chosen);
	return holds;
}
