/*
 * Follows the states of a recording's threads, and looks at those that wait.
 *
 * With perf events the kernel's records give each change, and a look only adds what the wait is
 * for. Without them the looks find the changes too (thread_polling.h).
 */
#pragma once

#include "collector/waits/wait_description.h"

/* An event of the waits stream, before it has names. The last two may be NULL. */
struct thread_report {
	int pid;
	struct thread_event event;
	struct wait_description *wait;
	struct stack_copy *stack;
};

struct watched_thread {
	int key; /* its id */
	int pid;
	bool is_blocked;
	uint64_t since_ns; /* its last change of state */
	/* With perf events. */
	bool is_described;
	uint64_t next_look_ns;
	/* Without. */
	struct thread_counters counters; /* as far as they have been reported */
	uint64_t polled_ns;		 /* the last look */
	uint64_t round;			 /* the last in which its process listed it */
};

struct thread_watch {
	void (*report)(void *context, const struct thread_report *report);
	void *context;
	struct watched_thread *threads; /* a map */
	struct sighting *sightings; /* an array of the looks that the records have yet to reach */
	uint64_t round;
};

/* Reports a change from the kernel's records, after the looks that came before it. */
void thread_watch_take(struct thread_watch *watch, int pid, const struct thread_event *change);
/* The kernel's records up to that time have been told. */
void thread_watch_settle(struct thread_watch *watch, uint64_t time_ns);
/* Looks at the threads that the records have left blocked. */
void thread_watch_look(struct thread_watch *watch);
void thread_watch_free(struct thread_watch *watch);

/* Adds a description and a stack to a report. */
void thread_report_describe(struct thread_report *report, const struct blocked_thread *thread);
void thread_report_free(struct thread_report *report);
