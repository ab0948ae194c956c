#include "collector/perf/stack_walk.h"

#include "collector/analysis/system_code.h"

enum {
	LARGEST_FRAME = 1 << 20
};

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

/*
 * /proc does not tell a blocked thread's frame pointer, and some distributions build the C library
 * to use one. So this looks for what it would point at: a higher frame's address, and then one in
 * code. That may be left over from an earlier call.
 */
static bool guess_frame_pointer(const struct address_space *space, const struct stack_copy *stack,
				struct frame_registers *registers)
{
	const uint64_t base = stack->registers.values[REGISTER_SP];

	for (uint64_t at = registers->values[REGISTER_SP] - base;
	     at < stack->size && stack->size - at >= 2 * sizeof(uint64_t); at += sizeof(uint64_t)) {
		const uint64_t next = bytes_u64_at(stack->bytes + at);
		const struct place caller = address_space_find(
			space, bytes_u64_at(stack->bytes + at + sizeof(uint64_t)));

		if (next - (base + at) - 1 < LARGEST_FRAME && caller.is_module && caller.is_code) {
			registers->values[REGISTER_FP] = base + at;
			registers->known |= 1U << REGISTER_FP;
			return true;
		}
	}
	return false;
}

void stack_walk(struct stack_walk *walk, struct area_catalog *areas,
		const struct walked_process *process, const struct stack_copy *stack)
{
	struct frame_registers registers = stack->registers;
	bool is_guessing = false;

	for (walk->depth = walk->guessed = 0; walk->depth < STACK_MAX_FRAMES;) {
		/* A return address may lie past the end of the function that made the call. */
		const uint64_t address = registers.values[REGISTER_PC] - (walk->depth > 0);
		const struct place place = address_space_find(process->space, address);
		struct frame_rules *rules;

		walk->has_left_known_code = !place.backing;
		/* A frame pointer that is none leads anywhere. */
		if (!place.backing || !place.is_code)
			return;
		walk->frames[walk->depth++] = frame_at(areas, process, place, address);
		walk->guessed += is_guessing;
		if (!areas->unwinder || !stack->size ||
		    (process->is_cold && !place.backing->is_probe &&
		     !path_is_system_code(place.backing->path)))
			return;
		rules = place.is_module ? area_catalog_rules(areas, place.backing) : NULL;
		if (!(registers.known & 1U << REGISTER_FP) &&
		    areas->unwinder->needs_frame_pointer(rules, address - place.bias))
			is_guessing |= guess_frame_pointer(process->space, stack, &registers);
		if (!areas->unwinder->step(rules, address - place.bias, stack, &registers))
			return;
	}
}
