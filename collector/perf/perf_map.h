/* The names that a runtime gives its generated code in /tmp/perf-PID.map. */
#pragma once

#include "collector/binary/describe.h"

/*
 * Adds the symbols that hold the sorted `addresses`. False without a map that the process wrote:
 * one from before `start_ns`, by the monotonic clock, is that of an earlier owner of the pid.
 */
bool perf_map_describe(int pid, uint64_t start_ns, const uint64_t *addresses,
		       const struct description *description);
