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

/*
 * A build makes many millions of calls. So each thread is given only those in which it left the
 * processor, and a process has all of its own only from thread_calls_open to thread_calls_close.
 * Those of a signal handler count as the call that it interrupted. thread_calls_add also fills the
 * run's `signals`.
 */
void thread_calls_add(const struct trace_set *set, struct run_threads *run);
void thread_calls_open(const struct trace_set *set, struct run_threads *run,
		       const struct run_process *process);
void thread_calls_close(const struct run_process *process);

/* The first that ends after that time, or NULL. */
const struct thread_call *thread_call_from(const struct run_thread *thread, uint64_t time_ns);
/* That of a wait, or NULL. Its edges are estimates where threads were polled, so its middle tells.
 */
const struct thread_call *thread_call_of_wait(const struct run_thread *thread, uint64_t start_ns,
					      uint64_t end_ns);
/* The one that is under way then, or NULL. */
const struct thread_call *thread_call_at(const struct run_thread *thread, uint64_t time_ns);
