/* Spreads work over the processors. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many this process may run on, and at least one. */
uint32_t parallel_processors(void);

/*
 * Runs `work` once on each processor, in at most `limit` threads, and waits for all of them. The
 * caller's thread is one, and may be the only one, so each must take tasks until none is left.
 */
void parallel_run(size_t limit, void *(*work)(void *context), void *context);
