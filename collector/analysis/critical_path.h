/*
 * The chain of work and waits that a run's wall time consists of. It is followed back from the
 * run's end, and a wait for another thread of the run is replaced by what that one did meanwhile.
 */
#pragma once

#include "collector/analysis/run_threads.h"

enum step_kind {
	STEP_RUNNING,
	STEP_RUNNABLE,
	STEP_DISK,
	STEP_SLEEP,
	STEP_WAIT,     /* for something outside the run, or unknown */
	STEP_TEARDOWN, /* after its thread's end */
	STEP_ONSET,    /* for a preparation; only run_path.h tells these from other waits */
	STEP_UNKNOWN,
};

struct path_step {
	const struct run_thread *thread;
	const struct seen_wait *wait; /* or NULL */
	uint64_t start_ns, end_ns;
	enum step_kind kind;
	const struct thread_span *span; /* of a wait, which may have several steps */
	bool is_guess;			/* that it lies on the path, or what it is */
};

/* An array by time, without gaps, from 0 to the end of the command or to its goal. */
struct path_step *critical_path(const struct trace_set *set, struct run_threads *run);
/* For how long the steps wait for a processor while no thread of the run has one. */
uint64_t time_displaced(const struct run_threads *run, const struct path_step *steps);
