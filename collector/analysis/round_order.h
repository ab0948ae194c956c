/*
 * The order in which compared commands run. Each round has every command once. Even rounds are
 * shuffled, and each odd one is the last reversed, so a steady drift of the machine favours no
 * command even by chance.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* `order` keeps the last round's order between calls, which start at round 0. */
void round_order_next(size_t *order, size_t count, uint64_t round, uint64_t seed);
