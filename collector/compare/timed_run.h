/*
 * Times one run of a command, without the probe. Each run is timed by a fresh process. That adopts
 * the run's orphans, so its descendants are exactly the run's processes. It is also small, which
 * matters because the kernel starts a program's peak memory at that of its spawner.
 */
#pragma once

#include "collector/compare/run_usage.h"
#include "collector/launch/launcher.h"
#include "collector/launch/supervisor.h"

struct timed_outcome {
	struct measured_run measured; /* the caller sets its `is_cold` */
	int status;		      /* as from waitpid; 0 if it reached its goal */
	enum run_ending ending;
	int stop_signal;
	bool was_killed;    /* SIGTERM did not stop it */
	uint64_t survivors; /* nor did SIGKILL */
	bool left_processes;
	bool saw_all_files; /* of a discovery run */
};

struct timed_run {
	const struct launcher *launcher;
	const char *path;
	char *const *arguments;
	struct run_limits limits;
	bool shows_output, keeps_input;
	struct counted_event counted; /* what to report as instructions */
};

static inline bool timed_run_has_failed(const struct run_limits *limits,
					const struct timed_outcome *outcome)
{
	return outcome->status ||
	       outcome->ending != (goal_is_set(&limits->goal) ? ENDED_AT_GOAL : ENDED_BY_ITSELF);
}

/* Call it in the fresh process, which must then exit. The result is as for launcher_start. */
int timed_run_measure(const struct timed_run *run, struct timed_outcome *outcome,
		      struct error *error);
