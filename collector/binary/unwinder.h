/* Steps from a frame to its caller by a module's unwind rules or Go's table, on a copy of the
 * stack. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The only registers that compilers find a frame by. */
enum frame_register {
	REGISTER_PC,
	REGISTER_SP,
	REGISTER_FP,
	REGISTER_SPARE, /* the link register, or the base of the loader's realigned frames */
	FRAME_REGISTER_COUNT,
};

struct frame_registers {
	uint64_t values[FRAME_REGISTER_COUNT];
	uint32_t known; /* a bit for each */
};

enum {
	STACK_COPY_BYTES = 16 << 10
};

/* A thread at one moment. */
struct stack_copy {
	struct frame_registers registers;
	size_t size;
	uint8_t bytes[]; /* from its stack pointer up */
};

/* Each processor's folder defines these. */
struct register_numbers {
	uint8_t perf[FRAME_REGISTER_COUNT], dwarf[FRAME_REGISTER_COUNT];
};

extern const struct register_numbers native_registers;
/* Without the signature that pointer authentication may have given it. */
uint64_t native_return_address(uint64_t saved);

struct frame_rules;

struct unwinder {
	const struct register_numbers *registers;
	/*
	 * NULL if the file has no rules. If `fd` stays open for as long as they are used, they are
	 * mapped. Otherwise they are copied, which takes milliseconds for a large module.
	 */
	struct frame_rules *(*read_rules)(int fd, bool stays_open);
	void (*free_rules)(struct frame_rules *rules);
	/*
	 * Makes `registers` the caller's. `address` is the frame's place in the module. Where
	 * `rules` is NULL or has none for it, as in generated code, the frame pointer is
	 * followed. False at the outermost frame, and where the copy or the registers run out.
	 */
	bool (*step)(struct frame_rules *rules, uint64_t address, const struct stack_copy *stack,
		     struct frame_registers *registers);
	/* Whether the rules find that frame by its frame pointer. */
	bool (*needs_frame_pointer)(struct frame_rules *rules, uint64_t address);
};

__attribute__((visibility("default"))) extern const struct unwinder dwarf_unwinder;
