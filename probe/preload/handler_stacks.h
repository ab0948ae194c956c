/*
 * The stacks to which the handlers of Go's stubs move. A goroutine's own may have only a few words
 * left. Assembly includes this too.
 *
 * A handler holds one from its start to its return, and a signal's handler takes another meanwhile.
 * If all are held it waits, which ends unless each holder has been interrupted and waits too. A
 * vfork child takes them as a thread does. A fork's child loses those that other threads held.
 */
#pragma once

#define HANDLER_STACK_SIZE 0x10000
#define HANDLER_STACKS_SIZE 0x1000000 /* of all 256 */
/* The last two words of each: the program's stack pointer, and 1 while it is held. */
#define HANDLER_STACK_ORIGIN (-16)
#define HANDLER_STACK_IS_HELD (-8)

#ifndef __ASSEMBLER__

#include <stdbool.h>
#include <stdint.h>

/* Their end, or 0. Sequentially consistent, since other threads may ask for an origin meanwhile. */
extern __attribute__((visibility("hidden"))) _Atomic uint64_t handler_stacks_end;

/* Under the loader's lock, before a module with Go's code is armed. False if there is no room. */
bool handler_stacks_map(void);

/* For an address on one of them, the stack pointer that its holder came with. Otherwise 0. */
static inline uint64_t handler_stack_origin(const void *address)
{
	const uint64_t below_end = handler_stacks_end - (uint64_t)address;
	const uint64_t end = (uint64_t)address + below_end % HANDLER_STACK_SIZE;

	return below_end < HANDLER_STACKS_SIZE
		       ? *(const uint64_t *)(end + (uint64_t)HANDLER_STACK_ORIGIN)
		       : 0;
}

#endif
