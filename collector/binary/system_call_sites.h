/* Chooses the sites just before and just after a module's system calls. */
#pragma once

#include "collector/binary/arch.h"

/*
 * Returns an array, by address, and marks it in the map. Of the enum armed_flag,
 * ARMED_HAS_OWN_CALLS and ARMED_FOR_SYSTEM_CALLS say which calls are wanted, and it adds those that
 * tell what is missed. A call that has room only before it is seen to begin, and never to return.
 */
struct site *sites_around_system_calls(struct code_map *map, const struct unwind_entry *entries,
				       uint32_t *flags);

/* Appends such a pair around the call of a function, with these flags too. False without room. */
bool sites_around_call(struct code_map *map, const struct system_call *call, uint16_t flags,
		       struct site **sites);
