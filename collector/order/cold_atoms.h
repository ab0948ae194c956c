/*
 * Orders the atoms that no trace has, for start-ups that were not recorded.
 *
 * Such a start-up runs some feature's code, which the link has spread over objects and libraries. A
 * function dominates those that the hot code can reach only through it, by calls and through tables
 * such as vtables. They are its feature, and none of them runs before it. So the order is the
 * dominator tree's preorder: the fault on a feature's entry reads what comes next.
 */
#pragma once

#include "collector/order/atoms.h"

/* Appends them to `layout`, an array of the hot ones. It needs the graph of references. */
void cold_atoms_append(uint32_t **layout, const struct program *program, const struct atoms *atoms);
