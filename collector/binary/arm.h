/* Turns a module into its armed copy, as shm/armed_copy.h describes it. */
#pragma once

#include "collector/binary/plan.h"

/*
 * Writes the jumps into the file's bytes, and returns the sites and the stubs as an array. It fills
 * in the layout, apart from the segments.
 */
uint8_t *arm_file(struct elf_file *file, const struct plan *plan, struct armed_layout *layout);
