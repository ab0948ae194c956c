/* Prepares the programs that a batch is known to run, and their libraries, before any clock starts.
 */
#pragma once

#include "collector/cold/cold_start.h"
#include "collector/modules/bulk_preparation.h"
#include "collector/record/batch_commands.h"

/*
 * `commands` is an array. `goes_on` and the result are as for bulk_prepare. Why a
 * module could not be prepared is left for the run to report.
 */
int head_start_run(const struct batch_command *commands, const struct cold_arming *arming,
		   struct event_loop *loop, bulk_progress_handler *goes_on, void *context);
