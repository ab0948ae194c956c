#include "collector/order/order.h"

#include "collector/order/arrangement.h"
#include "collector/order/block_heads.h"
#include "collector/order/cold_atoms.h"
#include "collector/order/seams.h"

static uint32_t *lay_out_hot_atoms(const struct atoms *atoms, struct footprint *footprints,
				   struct deployment deployment)
{
	const struct deployment_machines machines = deployment_machines(deployment);
	struct scenarios scenarios;
	struct groups groups;
	uint32_t *layout;

	scenarios_cluster(&scenarios, atoms, footprints);
	groups_find(&groups, &scenarios, machines.each[0].bytes);
	layout = arrangement_find(&scenarios, &groups, &machines);
	if (!block_heads_place(&scenarios, &machines, layout))
		seams_clear(&scenarios, &machines, layout);
	array_each(number, layout)
		*number = scenarios.hot_atoms[*number].atom;
	groups_free(&groups);
	scenarios_free(&scenarios);
	return layout;
}

static void count_functions(struct order *order, const struct matched_program *matched,
			    size_t count)
{
	const struct program *program = &matched->program;
	bool *is_called = memory_zeroed(arrlenu(program->functions), sizeof(*is_called));

	for (size_t index = 0; index < count; index++)
		array_each(function, matched->start_ups[index].functions)
			is_called[*function] = true;
	for (size_t number = 0; number < arrlenu(program->functions); number++) {
		const struct program_function *function = &program->functions[number];
		const bool stays = is_called[number] && order->atoms.of_function[number] == NO_ATOM;

		order->nameless += stays && !function->is_fixed;
		order->fixed += stays && function->is_fixed;
		order->large += is_called[number] && program_is_large_and_alone(program, function);
	}
	for (size_t place = 0; place < arrlenu(order->layout); place++) {
		atom_each_section(section, &order->atoms, order->layout[place]) {
			for (uint32_t index = 0; index < section->function_count; index++) {
				const uint32_t function = section->first_function + index;

				order->called += is_called[function];
				order->sharing +=
					is_called[function] && section->function_count > 1;
				order->untraced += place >= order->hot_count;
				order->invisible += place < order->hot_count &&
						    !is_called[function] &&
						    program->functions[function].is_invisible;
			}
		}
	}
	free(is_called);
}

void order_make(struct order *order, const struct matched_program *matched, size_t count,
		const struct link_map *map, enum linker linker, struct deployment deployment)
{
	struct footprint *footprints;

	*order = (struct order){ 0 };
	atoms_find(&order->atoms, &matched->program, map, linker);
	footprints = footprints_make(&matched->program, &order->atoms, matched->start_ups, count);
	if (footprints) {
		order->layout = lay_out_hot_atoms(&order->atoms, footprints, deployment);
		order->hot_count = arrlenu(order->layout);
		cold_atoms_append(&order->layout, &matched->program, &order->atoms);
	}
	count_functions(order, matched, count);
	footprints_free(footprints);
}

void order_free(struct order *order)
{
	atoms_free(&order->atoms);
	arrfree(order->layout);
	*order = (struct order){ 0 };
}

enum section_sharing order_section_sharing(const struct order *order, const struct program *program)
{
	if (!order->atoms.has_map || order->atoms.map_is_foreign)
		return program->joined_pairs > program->separate_pairs ? SHARING_BY_PADDING
								       : SHARING_NONE;
	/* The start files and static constructors share theirs in any build. */
	return order->sharing >= 2 && order->sharing * 2 >= order->called ? SHARING_BY_MAP
									  : SHARING_NONE;
}
