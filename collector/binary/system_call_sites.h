/* Chooses the sites just before and just after each system call of the C library or the loader. */
#pragma once

#include "collector/binary/arch.h"

/*
 * Returns an array, by address. `missed` counts the calls that would pass unseen. One that has room
 * only before it is seen to begin, and never to return.
 */
struct site *sites_around_system_calls(struct code_map *map, const struct unwind_entry *entries,
				       uint32_t *missed);
