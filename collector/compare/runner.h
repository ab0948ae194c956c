/* Forks the fresh process that times each run of a benchmark, and passes signals on to it. */
#pragma once

#include "collector/cold/program_files.h"
#include "collector/compare/timed_run.h"
#include "collector/launch/signal_relay.h"
#include "collector/prefetch/file_use.h"

struct runner_report;

struct runner {
	struct signal_relay relay;
	struct runner_report *report;
};

/* From now on, a signal that would end onset only sets `relay.first_fatal`. Always close it. */
int runner_open(struct runner *runner, struct error *error);
void runner_close(struct runner *runner);
/* Takes the signals that have come between runs. */
bool runner_is_stopped(struct runner *runner);

/* The results of these three are as for launcher_start. */
int runner_time(struct runner *runner, const struct timed_run *run, struct timed_outcome *outcome,
		struct error *error);
/* Learns what the run reads and maps, under ptrace. Its figures mean nothing. */
int runner_trace(struct runner *runner, const struct timed_run *run, struct file_use *use,
		 struct timed_outcome *outcome, struct error *error);
/* Adds the files that the run uses as code to `files`. It measures nothing. */
int runner_discover_files(struct runner *runner, const struct timed_run *run,
			  struct program_files *files, struct timed_outcome *outcome,
			  struct error *error);
