/* Puts the groups in a row, by joining the two chains of them that save most reads together. */
#pragma once

#include "collector/order/groups.h"

/* Returns an array of the numbers of all the needs. */
uint32_t *chains_arrange(const struct demand *demand, const struct groups *groups);
