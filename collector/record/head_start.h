/* Prepares the programs that a batch is known to run, and their libraries, before any clock starts.
 */
#pragma once

#include "collector/modules/bulk_preparation.h"
#include "collector/record/batch_commands.h"

/*
 * `commands` and `patterns` are arrays. `goes_on` and the result are as for bulk_prepare. Why a
 * module could not be prepared is left for the run to report.
 */
int head_start_run(const struct batch_command *commands, const char **patterns,
		   struct event_loop *loop, bulk_progress_handler *goes_on, void *context);
