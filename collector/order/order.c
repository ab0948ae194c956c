#include "collector/order/order.h"

#include "collector/order/chains.h"
#include "collector/order/leads.h"
#include "collector/order/name_index.h"
#include "collector/order/unseen.h"

enum {
	LLVM_FUNCTIONS_PER_PAGE = 32,
	/* The most that a compiler asks for, unless it is told to. */
	MAX_PADDING = 64,
};

static uint32_t *arrange(const struct pieces *pieces, struct walk *walks)
{
	struct demand demand;
	struct groups groups;
	uint32_t *row, *sequence;

	demand_find(&demand, pieces, walks);
	groups_find(&groups, &demand);
	row = chains_arrange(&demand, &groups);
	sequence = leads_place(&demand, &groups, row);
	array_each(number, sequence)
		*number = demand.needs[*number].piece;
	arrfree(row);
	groups_free(&groups);
	demand_free(&demand);
	return sequence;
}

static void count_functions(struct order *order, const struct subject *subject, size_t count)
{
	const struct program *program = &subject->program;
	bool *is_called = memory_zeroed(arrlenu(program->functions), sizeof(*is_called));

	for (size_t index = 0; index < count; index++)
		array_each(function, subject->start_ups[index].functions)
			is_called[*function] = true;
	for (size_t function = 0; function < arrlenu(program->functions); function++)
		order->nameless += is_called[function] && !program->functions[function].is_fixed &&
				   order->pieces.of_function[function] == NO_PIECE;
	for (size_t place = 0; place < arrlenu(order->sequence); place++) {
		piece_each_part(part, &order->pieces, order->sequence[place])
		{
			for (uint32_t index = 0; index < part->function_count; index++) {
				const uint32_t function = part->first_function + index;

				order->called += is_called[function];
				order->sharing += is_called[function] && part->function_count > 1;
				order->likely += place >= order->needed_count;
				order->invisible += place < order->needed_count &&
						    !is_called[function] &&
						    program->functions[function].is_invisible;
			}
		}
	}
	free(is_called);
}

void order_make(struct order *order, const struct subject *subject, size_t count,
		const struct link_map *map, enum linker linker)
{
	struct walk *walks;

	*order = (struct order){ 0 };
	pieces_find(&order->pieces, &subject->program, map, linker);
	walks = walks_make(&subject->program, &order->pieces, subject->start_ups, count);
	if (walks) {
		uint32_t *likely = unseen_likely(&subject->program, &order->pieces, walks);

		order->sequence = arrange(&order->pieces, walks);
		order->needed_count = arrlenu(order->sequence);
		array_each(piece, likely)
			arrput(order->sequence, *piece);
		arrfree(likely);
	}
	count_functions(order, subject, count);
	walks_free(walks);
}

void order_free(struct order *order)
{
	pieces_free(&order->pieces);
	arrfree(order->sequence);
	*order = (struct order){ 0 };
}

bool order_mostly_shares_sections(const struct order *order)
{
	/* The start files and static constructors share theirs in any build. */
	return order->sharing >= 2 && order->sharing * 2 >= order->called;
}

uint64_t *order_addresses(const struct order *order, const struct program *program)
{
	const size_t count = arrlenu(program->functions);
	uint64_t *addresses = memory_zeroed(count, sizeof(*addresses));
	bool *has_moved = memory_zeroed(count, sizeof(*has_moved));
	uint64_t next = 0, previous_end = count ? program->functions[0].address : 0;

	array_each(piece, order->sequence) {
		piece_each_part(part, &order->pieces, *piece)
		{
			next = part_align(part, next);
			for (uint32_t index = 0; index < part->function_count; index++) {
				const uint32_t function = part->first_function + index;

				addresses[function] =
					next + program->functions[function].address - part->address;
				has_moved[function] = true;
			}
			next += part->size;
		}
	}
	/* The rest follows. A gap is padding, or functions that nothing is known of. */
	for (size_t number = 0; number < count; number++) {
		const struct program_function *function = &program->functions[number];
		const uint64_t gap = function->address - previous_end;

		if (function->address > previous_end && (!has_moved[number] || gap >= MAX_PADDING))
			next += gap;
		if (!has_moved[number]) {
			addresses[number] = next;
			next += function->size;
		}
		previous_end = function->address + function->size;
	}
	free(has_moved);
	return addresses;
}

uint64_t order_area(const struct order *order, const struct start_up *start_ups, size_t count)
{
	size_t *page_of = memory_zeroed(arrlenu(order->pieces.list), sizeof(*page_of));
	size_t *touched_in = memory_zeroed(arrlenu(order->sequence) + 1, sizeof(*touched_in));
	uint64_t total = 0;

	for (size_t place = 0; place < arrlenu(order->sequence); place++)
		page_of[order->sequence[place]] = place / LLVM_FUNCTIONS_PER_PAGE + 1;
	for (size_t trace = 0; trace < count; trace++) {
		uint64_t pages = 0, area = 0;

		array_each(function, start_ups[trace].functions) {
			const uint32_t piece = order->pieces.of_function[*function];
			const size_t page = piece == NO_PIECE ? 0 : page_of[piece];

			if (!page)
				continue;
			pages += touched_in[page] != trace + 1;
			touched_in[page] = trace + 1;
			area += pages;
		}
		total = saturating_add(total, saturating_multiply(area, start_ups[trace].weight));
	}
	free(touched_in);
	free(page_of);
	return total;
}

/* Whether one of `after` starts within `room` bytes of one of `before`. */
static bool follows(const struct program *linked, struct name_matches before,
		    struct name_matches after, uint64_t room)
{
	size_t next = 0;

	for (size_t index = 0; index < before.count; index++) {
		const uint32_t function = before.first[index].function;

		while (next < after.count && after.first[next].function <= function)
			next++;
		if (next < after.count && linked->functions[after.first[next].function].address -
							  linked->functions[function].address <=
						  room)
			return true;
	}
	return false;
}

size_t order_count_followed(const struct order *order, const struct program *program,
			    const struct program *linked)
{
	struct name_index names = name_index_build(linked, NAME_EXACT);
	struct name_matches before = { 0 };
	uint64_t room = 0;
	size_t followed = 0;

	for (size_t place = 0; place < order->needed_count; place++) {
		const struct piece *piece = &order->pieces.list[order->sequence[place]];
		const struct part *part = &order->pieces.parts[piece->first_part];
		const struct program_function *named = &program->functions[part->named_function];
		const struct name_matches found =
			name_index_find(&names, program_name(program, named, 0) ?: "");
		const uint64_t offset = named->address - part->address;

		followed += place ? follows(linked, before, found, room + offset) : found.count > 0;
		before = found;
		room = piece->size - offset + MAX_PADDING;
	}
	name_index_free(&names);
	return followed;
}
