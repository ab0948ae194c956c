/* Times each constructor of a module, which the loader still calls itself. */
#pragma once

#include "shm/events.h"

#include <link.h>

/*
 * Before its constructors run, and under the loader's lock or before any thread. Returns the slot
 * by which its events name it, or NO_CONSTRUCTOR_SLOT if they will not be timed.
 */
uint32_t constructors_watch(struct link_map *map);
/* For a module that is gone, perhaps before its constructors ran. */
void constructors_forget(const struct link_map *map);

/* What the loader calls through arch_constructor_ticks. */
void constructors_tick(uint32_t slot);
