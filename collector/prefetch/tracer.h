/*
 * Learns a run's use of files with ptrace, which needs neither root nor perf events, and follows
 * static programs too. The run is several times slower than a plain one.
 */
#pragma once

#include "collector/prefetch/file_use.h"
#include "formats/base/error.h"

/*
 * Has a child do `work`, and traces the programs that this starts until it ends, or until it
 * suspends them at their goal. The signals that are blocked are passed on to it.
 *
 * Call it in a fresh process that then exits, which lets go of those that are left.
 */
int tracer_run(int (*work)(void *context), void *context, struct file_use *use,
	       struct error *error);
