/* Runs the commands of one recording: how often, how many at once, and for how long. */
#pragma once

#include "collector/cold/cold_start.h"
#include "collector/launch/supervisor.h"
#include "collector/prefetch/file_use.h"
#include "collector/record/batch_commands.h"
#include "collector/record/capture.h"

struct batch_progress {
	uint64_t finished, failed, total;
	struct preparation_progress preparing;
	uint64_t waiting_since_ns; /* the start of a run that has yet to reach its goal, or NEVER */
};

struct batch_options {
	struct batch_command *commands; /* an array */
	uint64_t repeats;
	uint32_t jobs;
	struct run_limits limits; /* of each run */
	bool waits_for_all;
	bool is_cold;			/* it needs `jobs` to be 1 */
	const struct file_use *evicted; /* what a cold run is known to use, or NULL */
	struct cold_arming arming;
	/* Called after every step, so it must be cheap. */
	void (*on_progress)(void *context, const struct batch_progress *progress);
	void *context;
};

struct batch_result {
	uint64_t finished, failed, timed_out;
	int last_status; /* as from waitpid; 0 for a run that reached its goal */
	enum run_ending last_ending;
	uint64_t missed;	 /* runs that ended before the goal */
	uint64_t killed;	 /* runs whose processes needed SIGKILL at the goal */
	uint64_t survivors;	 /* processes that even that did not end */
	uint64_t preparation_ns; /* before the first run; 0 if all was in the cache */
	int lost_output_errno;
	struct cold_tally cold; /* the caller frees it */
	size_t first_failed_command;
	int stop_signal; /* that kept further runs from starting */
};

/* Returns as launcher_start does. It waits for the commands that it started, whatever happens. */
int batch_run(struct capture *capture, const struct batch_options *options,
	      struct batch_result *result, struct error *error);
