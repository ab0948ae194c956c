/*
 * Follows the system calls of a module with its own calls (see shm/armed_copy.h), as the wrappers
 * follow the C library's. Each is seen twice, and no frame lasts from the one time to the other.
 */
#pragma once

#include "probe/core/restrictions.h"

#include <stdbool.h>
#include <stdint.h>

struct own_call {
	uint32_t place; /* TICKET_PLACE of its tickets */
	void *registers;
	long number;
	long arguments[SYSTEM_CALL_ARGUMENTS];
};

/* Pairs a call with its return: no two calls that are under way have one stack pointer. */
static inline uint32_t call_token(uint32_t place, uint64_t stack_pointer)
{
	const uint64_t odd = 0x9e3779b97f4a7c15; /* 2^64 / phi: spreads each bit upwards */

	return (uint32_t)((stack_pointer * odd + place) * odd >> 32) ?: 1;
}

/* Before such a module's code runs. False if its calls cannot be followed. */
bool own_calls_prepare(void);

void own_calls_before(const struct own_call *call);
/* The number is not known then, and on some processors nor is the first argument. */
void own_calls_after(const struct own_call *call, long result);
