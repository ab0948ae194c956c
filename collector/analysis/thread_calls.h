/* The system calls of a run's threads, for asking which one a thread was in. */
#pragma once

#include "collector/analysis/run_threads.h"

/* The texts are the set's. */
struct thread_call {
	uint64_t start_ns, end_ns;
	const char *name, *path;
	const char *module, *function; /* of its caller, or NULL */
	bool found_nothing;
};

/* Gives each thread its calls. Those of a signal handler count as the call that it interrupted. */
void thread_calls_add(const struct trace_set *set, struct run_threads *run);

/* The first that ends after that time, or NULL. */
const struct thread_call *thread_call_from(const struct run_thread *thread, uint64_t time_ns);
/* The one that is under way then, or NULL. */
const struct thread_call *thread_call_at(const struct run_thread *thread, uint64_t time_ns);
