/* Turns a copy of a thread's stack into frames, through the address space of its process. */
#pragma once

#include "collector/perf/address_space.h"
#include "formats/model/stacks.h"

struct stack_walk {
	struct trace_frame frames[STACK_MAX_FRAMES];
	uint32_t depth, guessed;  /* as in struct trace_stack */
	bool has_left_known_code; /* it ended at an address that the space lacks */
};

struct walked_process {
	const struct address_space *space;
	int pid;
	uint64_t start_ns; /* tells it from others with that pid */
	/* Reading a module's rules would warm its file, so the walk ends outside the C library. */
	bool is_cold;
};

void stack_walk(struct stack_walk *walk, struct area_catalog *areas,
		const struct walked_process *process, const struct stack_copy *stack);

static inline struct trace_stack walked_stack(const struct stack_walk *walk)
{
	return (struct trace_stack){ walk->frames, walk->depth, walk->guessed };
}
