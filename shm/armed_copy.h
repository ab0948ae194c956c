/*
 * An armed copy: the module's whole ELF file, in which each armed function starts with a jump to
 * its stub, followed by the stubs. The collector writes it and the probe maps it.
 *
 *   function:  jmp stub                     stub:  lea  -128(%rsp), %rsp    skip the red zone
 *                                                  call gate
 *   gate:      push context(%rip)                  lea  128(%rsp), %rsp
 *              jmp  *handler(%rip)                 jmp  function
 *
 * The handler puts the function's own five bytes back, so the last jump runs the real function and
 * the stub is never entered again. `lea` leaves the flags alone, where `sub` would not.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
	ARMED_JUMP_SIZE = 5,
	ARMED_JUMP_OPCODE = 0xe9,
	/* One compare-and-swap restores an entry, so the entry must lie in one line. */
	ARMED_CACHE_LINE = 64,
	ARMED_MAX_SEGMENTS = 4,
};

struct armed_gate {
	uint8_t code[16];
	uint64_t handler; /* the probe fills in these two */
	uint64_t context;
};

struct __attribute__((packed)) armed_stub {
	uint8_t skip_red_zone[5];
	uint8_t call;
	int32_t to_gate;
	uint8_t restore_stack[8]; /* the handler's return address */
	uint8_t jump;
	int32_t to_function;
	uint8_t original[ARMED_JUMP_SIZE];
	uint8_t retired; /* set by the probe: the function's page may no longer be touched */
	uint8_t unused[3];
};

_Static_assert(sizeof(struct armed_gate) == 32, "the stubs follow the gate");
_Static_assert(sizeof(struct armed_stub) == 32, "a stub's number follows from its address");

/* Whole pages of executable code. */
struct armed_segment {
	uint64_t address; /* ELF virtual address */
	uint64_t offset;
	uint64_t size;
};

struct armed_layout {
	struct armed_segment segments[ARMED_MAX_SEGMENTS];
	/* The gate and the stubs. The address may be "negative": it is added to the load bias. */
	struct armed_segment stubs;
	uint32_t segment_count;
	uint32_t function_count;
	/* Write the jumps into the module's own mapping, so that /proc/self/maps still names it. */
	uint32_t patch_in_place;
	uint32_t unused;
};

/* The displacement of a five-byte jump or call at `from`. */
static inline int32_t armed_displacement(uint64_t from, uint64_t to)
{
	return (int32_t)(to - (from + ARMED_JUMP_SIZE));
}
