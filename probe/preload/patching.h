/*
 * Arms a module whose copy cannot simply be mapped. That is slower, because it writes to every
 * page. No thread may be running the module's code. These return 0 or a negative errno.
 */
#pragma once

#include "probe/preload/site_table.h"

/* The stubs are mapped `distance` bytes from their planned place. */
long patching_move_stubs(const struct site_table *table, const struct armed_layout *layout,
			 int64_t distance);

/* Into the module's own mapping. It sets `is_in_place` once it has written one. */
long patching_write_jumps(struct site_table *table, const struct armed_layout *layout);
