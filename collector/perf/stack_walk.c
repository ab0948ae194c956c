#include "collector/perf/stack_walk.h"

#include "collector/analysis/system_code.h"

static bool is_generated(struct place place)
{
	return !place.is_module && !strcmp(place.backing->path, AREA_ANONYMOUS);
}

static struct trace_frame frame_at(struct area_catalog *areas, const struct walked_process *process,
				   struct place place, uint64_t address)
{
	struct backing *backing = place.backing;

	address -= place.bias;
	if (backing->is_probe || !strcmp(backing->path, AREA_PROBE))
		return (struct trace_frame){
			area_catalog_number(areas, area_catalog_memory(areas, AREA_PROBE)), 0
		};
	if (is_generated(place))
		backing = area_catalog_jit(areas, process->pid, process->start_ns);
	else if (!place.is_module)
		return (struct trace_frame){ area_catalog_number(areas, backing),
					     backing->inode ? address : 0 };
	backing->has_frames = true;
	return (struct trace_frame){ area_catalog_touch(areas, backing, address), address };
}

void stack_walk(struct stack_walk *walk, struct area_catalog *areas,
		const struct walked_process *process, const struct stack_copy *stack)
{
	struct frame_registers registers = stack->registers;

	walk->has_left_known_code = false;
	for (walk->depth = 0; walk->depth < STACK_MAX_FRAMES;) {
		/* A return address may lie past the end of the function that made the call. */
		const uint64_t address = registers.values[REGISTER_PC] - (walk->depth > 0);
		const struct place place = address_space_find(process->space, address);

		walk->has_left_known_code = !place.backing;
		/* A frame pointer that is none leads anywhere. */
		if (!place.backing || !place.is_code)
			return;
		walk->frames[walk->depth++] = frame_at(areas, process, place, address);
		if (!areas->unwinder || (process->is_cold && !place.backing->is_probe &&
					 !path_is_system_code(place.backing->path)))
			return;
		if (!areas->unwinder->step(
			    place.is_module ? area_catalog_rules(areas, place.backing) : NULL,
			    address - place.bias, stack, &registers))
			return;
	}
}
