/* The system calls that would go wrong under a tracer, which must let a process go before them. */
#pragma once

#include "collector/prefetch/file_calls.h"

/*
 * For a call at its entry. Returns a thread of the process that must be let go, or 0. Unless that
 * is another than the caller, and so perhaps none of the run's, it notes the blind spot.
 */
int conflict_find(const struct file_call *call, struct file_use *use);
