/*
 * Before the process does what would hide its descendants from the probe, these ask the collector
 * to follow them from outside, and wait until it does.
 */
#pragma once

#include "shm/exec/unprobed.h"

#include <stdint.h>

/* For a change in the process itself. If descendants can still go unseen, its image says so. */
bool follow_from_now(uint32_t flags /* enum follow_flag */);

/* Before an exec or a spawn. Returns whether the program needed anything. */
bool follow_before_launch(enum unprobed_reason unprobed_reason, bool is_spawn);
/* After a spawn that has succeeded. */
void follow_spawned(enum unprobed_reason unprobed_reason, int32_t child);
