/* What every processor does to find the gate (see armed_copy.h) in a library without symbols. */
#pragma once

#include "collector/binary/arch.h"

/*
 * The start of the gate that makes this call, or 0. The handler of a cancellation takes the
 * addresses of both its ends, and it holds `moves`, which fetch the number and the first argument.
 */
uint64_t gate_start(const struct code_map *map, const struct system_call *call, size_t call_size,
		    const void *moves, size_t moves_size);
