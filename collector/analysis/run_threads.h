/* One run's processes and threads, with what each did when: what the critical path runs through. */
#pragma once

#include "formats/model/thread_history.h"

/* Pointers to arrays in this file are stb_ds arrays. */

struct run_thread {
	uint32_t id;
	struct run_process *process;
	const struct thread_span *spans; /* at least one, without gaps */
	struct thread_call *calls;	 /* by time; see thread_calls.h */
	struct run_thread *creator;	 /* or NULL */
	uint64_t followed_ns; /* the kernel's records of the command begin only within its exec */
	size_t number;	      /* among the run's threads */
	bool is_unseen;	      /* nothing was recorded of it, so its one span is made up */
};

struct run_process {
	uint32_t pid;
	const struct trace_image **images;
	uint64_t start_ns, end_ns;
	uint64_t exit_call_ns; /* when it began to exit, or about then */
	uint64_t exit_ns; /* when its last thread was last seen; the kernel's teardown follows */
	struct process_history history;
	struct run_thread *threads; /* at least one, and the main one first */
	struct run_process *parent; /* or NULL */
	struct run_process **children_by_start, **children_by_exit;
};

/* A moment at which a thread began or ceased to be active. */
struct thread_turn {
	uint64_t time_ns;
	struct run_thread *thread;
};

struct run_threads {
	struct run_process **processes; /* by start; the first is the command's own */
	struct thread_turn *turns;	/* by time */
	struct thread_turn *signals;	/* by time: the calls that sent one; see thread_calls.h */
	struct {
		uint32_t key;
		struct run_thread **value;
	} * by_id; /* a map */
	size_t thread_count;
	bool is_polled; /* there were no perf events, so its times are estimates */
};

/* `images` are all of one run, by their start. */
struct run_threads run_threads_build(const struct trace_image *images, size_t count);
void run_threads_free(struct run_threads *run);

/* The thread that had the id at that time, or NULL. A process has the id of its main thread. */
struct run_thread *run_threads_find(struct run_threads *run, uint32_t id, uint64_t time_ns);
/* The span of the instant before `time_ns`; outside the thread's life, its first or last. */
const struct thread_span *thread_span_before(const struct run_thread *thread, uint64_t time_ns);

static inline uint64_t thread_start(const struct run_thread *thread)
{
	return thread->spans[0].start_ns;
}

static inline uint64_t thread_end(const struct run_thread *thread)
{
	return arrlast(thread->spans).end_ns;
}
