/*
 * Infers who ended a wait. The scheduler's own record of that needs root, so this goes by who could
 * have, and by who was active just then.
 */
#pragma once

#include "collector/analysis/run_threads.h"

struct wait_verdict {
	const struct seen_wait *seen; /* what it was for, or NULL */
	uint8_t state;		      /* enum thread_state; a wait that timed out is a sleep */
	bool is_guess;
	bool is_child_end;	  /* a child's end is what ended it */
	struct run_thread *waker; /* or NULL */
	/* When the waker was last active. From then on the waiter lacked only a processor. */
	uint64_t woken_ns;
};

/* `end_ns` is the end of the span, or of the part of it that later wakers leave unexplained. */
struct wait_verdict judge_wait(const struct trace_set *set, struct run_threads *run,
			       const struct run_thread *waiter, const struct thread_span *span,
			       uint64_t end_ns);

/* Whether both wait for a futex in the same place, as a loop around a timed wait does. */
bool is_retried(const struct trace_set *set, const struct run_thread *waiter,
		const struct seen_wait *first, const struct seen_wait *next);
/*
 * A shell that waits for one child is also woken by the end of each other, and then waits again.
 * Whether a wait for a child, which ended then, was really for this one that ended a later wait.
 */
bool was_awaited_earlier(const struct run_threads *run, const struct run_thread *waiter,
			 const struct run_thread *child, uint64_t time_ns);
/*
 * The thread that wrote the awaited output, which onset saw at `seen_ns`. With several candidates
 * the path is a guess, but only from the time at which their histories part.
 */
struct run_thread *find_writer(struct run_threads *run, uint64_t seen_ns,
			       uint64_t *guessed_from_ns);

/* The thread that did what the process is known to have done then, such as setting a mark. */
struct run_thread *thread_at_work(struct run_process *process, uint64_t time_ns);
/* The thread whose work ended a process. */
struct run_thread *last_thread_of(struct run_process *process);
