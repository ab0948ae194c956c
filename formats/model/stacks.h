/* Call stacks, as samples and waits store them. Their names are the symbols of their areas. */
#pragma once

#include "formats/model/trace.h"

enum {
	STACK_MAX_FRAMES = 128
};

/* Code that a runtime has generated. Each process has its own, with the names of its perf map. */
#define AREA_JIT "[jit]"
/* The loader's function that binds a symbol. It has this name even without a debug file. */
#define LOADER_SYMBOL_LOOKUP "_dl_lookup_symbol_x"

struct trace_frame {
	uint32_t area;
	uint64_t address; /* within the area. A caller's lies inside its call instruction */
};

/* The innermost frame comes first. It does not own them. */
struct trace_stack {
	const struct trace_frame *frames;
	uint32_t depth;
	uint32_t guessed; /* how many of the outermost were found by searching the stack */
};

void stack_put(struct event_block *block, struct trace_stack stack);
/* `frames` has room for STACK_MAX_FRAMES. */
struct trace_stack stack_take(struct block_cursor *cursor, struct trace_frame *frames);

/* NO_TEXT if no symbol holds it. */
text_id frame_function(const struct trace_set *set, struct trace_frame frame);
