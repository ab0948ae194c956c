/* Everything that ordering does with a program and its traces, for any input that was accepted. */
#pragma once

#include "collector/link/verification.h"
#include "collector/order/order_file.h"
#include "collector/order/prediction.h"

/* Returns false if a promise is broken. */
static inline bool exercise_program(const struct matched_program *matched,
				    const struct link_map *map, enum linker linker)
{
	const size_t count = arrlenu(matched->start_ups);
	const struct read_ahead read_ahead = { .bytes = 128 << 10 };
	struct paging_cost cost;
	uint64_t *addresses;
	uint8_t *text = NULL;
	struct order order;
	bool *is_placed, holds = true;

	order_make(&order, matched, count, map, linker, (struct deployment){ 0 });
	is_placed = memory_zeroed(arrlenu(order.atoms.list), sizeof(*is_placed));
	array_each(atom, order.layout) {
		holds &= !is_placed[*atom];
		is_placed[*atom] = true;
	}
	array_each(start_up, matched->start_ups)
		array_each(function, start_up->functions)
			holds &= order.atoms.of_function[*function] == NO_ATOM ||
				 is_placed[order.atoms.of_function[*function]];
	addresses = predict_addresses(&order, &matched->program);
	cost = paging_cost(&matched->program, addresses, matched->start_ups, count, read_ahead);
	holds &= cost.reads <= cost.pages &&
		 verify_link(&order, matched, &matched->program, false, read_ahead).followed <=
			 order.hot_count;
	order_file_write(&text, &order, &matched->program);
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
	struct matched_program matched;
	bool holds = true;

	memset(is_chosen, true, arrlenu(set->modules));
	if (set->modules) {
		matched_program_from_traces(&matched, set, is_chosen);
		holds = exercise_program(&matched, NULL, LINKER_LLD);
		matched_program_free(&matched);
	}
	free(is_chosen);
	return holds;
}
