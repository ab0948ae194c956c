/* Guesses which uncalled functions a start-up unlike the traced ones would call. */
#pragma once

#include "collector/order/walks.h"

/* Returns an array of pieces that no walk has, in the order in which to place them. */
uint32_t *unseen_likely(const struct program *program, const struct pieces *pieces,
			struct walk *walks);
