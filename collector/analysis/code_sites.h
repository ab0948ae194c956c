/* Reduces a call stack to what a reader would look for in the source. */
#pragma once

#include "formats/model/stacks.h"

/* The texts are those of the set, or constants, so equal ones have equal pointers. Any is NULL. */
struct code_site {
	/* The nearest frame outside the C library. Without one, only the innermost's module. */
	const char *module, *function;
	const char *library_call; /* the function of the C library that this frame called */
	const char *loader_work;  /* if the loader ran: loader_binding, or a word for the rest */
	const char *outermost;	  /* of the frames outside the C library, if the stack is whole */
	/* Together as wide as a pointer, since the whole is a hash key. */
	uint16_t is_probe, is_guess;
	uint32_t trail; /* as in callers.h; only the slicer fills it in */
};

struct code_site site_of_stack(const struct trace_set *set, struct trace_stack stack, bool is_wait);
/* False for the C library, the loader and the probe. */
bool frame_is_own_code(const struct trace_set *set, struct trace_frame frame);

/* What the loader does for a module, and a test for these and for any other `loader_work`. */
extern const char loader_searching[], loader_mapping[], loader_relocating[], loader_binding[];
bool is_loader_work(const char *action);
/* False for NULL and for MODULE+0xADDRESS. */
bool is_named_function(const char *function);
