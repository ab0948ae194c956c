/*
 * A process while it is being recorded. Only process_table.c changes its state. Outside the table
 * and its news.c and process_rounds.c it is const, and files tell the table their news (news.h).
 *
 *   kernel's fork              kernel's exit
 *   or sample ----> SIGHTED ------------------> VANISHED ---------------------.
 *                      |                           |                          |
 *                      |<--------------------------'                          |
 *                      |  hello, lookout, or parent's fork, spawn or wait     |
 *   launch, hello      v                                                      v
 *   or parent ----> RUNNING ---------> ENDED ---------------> SETTLED ---> (written
 *                      |   exit, or           hellos read,                 and freed)
 *                      |   parent's wait      or recording over               ^
 *                      |                                                      |
 *                      '----------------------------------> ABANDONED --------'
 *                          recording over
 *
 * The kernel's news comes from kernel_intake.c, hellos and parents' news from probe_intake.c,
 * exits from exit_watch.c, claims of what no probe will report from lookout.c, and the rest from
 * capture.c.
 *
 * The kernel's exit record does not end a process, since the exec of a setuid or unreadable
 * program gives one too. It only starts the wait for other news.
 *
 * An image is written when all of these hold (may_write in process_rounds.c):
 *   1. It is over: a later image has a probe, or the process is SETTLED or ABANDONED.
 *   2. Its ring has been read to the end.
 *   3. No stalled ring can hide news of it: neither its parent's, nor one in which a mark
 *      could cut a run.
 *   4. If it is the last, the process's status, totals and usage are known, or nobody can tell.
 * Rules 3 and 4 lapse after PARENT_PATIENCE, and when the recording finishes. A VANISHED process
 * is written after UNCLAIMED_PATIENCE, and a SIGHTED one when the recording is over.
 */
#pragma once

#include "collector/perf/address_space.h"
#include "collector/record/timeline.h"

enum process_state {
	PROCESS_SIGHTED,   /* only the kernel has told of it */
	PROCESS_VANISHED,  /* the same, and the kernel has stopped following it */
	PROCESS_RUNNING,   /* claimed by the collector, a probe or a parent, and watched */
	PROCESS_ENDED,	   /* but hellos that it sent may still be waiting */
	PROCESS_SETTLED,   /* ended, and no more images will come */
	PROCESS_ABANDONED, /* it was still running when the recording ended */
};

#define NO_STATUS (-1)

struct exit_watch;

struct process {
	enum process_state state;
	int pid;
	int ppid;    /* 0 if unknown */
	int own_pid; /* as it sees itself, or 0 */
	uint32_t run;
	enum {
		BORN_UNSEEN,
		BORN_AS_ROOT, /* the collector's own child, which begins a run */
		BORN_BY_FORK, /* its parent's probe said so */
	} birth;
	uint32_t exec_serial; /* of the ring of the exec'd image whose code it runs */
	struct timeline timeline;
	int status; /* as from waitpid, or NO_STATUS */
	struct fault_totals totals;
	struct usage_ledger usage;
	struct exit_watch *watch; /* exit_watch.c's, or NULL */

	/* These tell apart the processes that have had one pid. */
	uint64_t first_news_ns, last_news_ns; /* the dates of its news, leaving out its end */
	uint64_t first_hello_ns;	      /* or 0 */
	uint64_t end_ns;		      /* 0 while it runs */
	bool is_reaped; /* a parent's wait has been told, so any other is for a later one */

	uint64_t claimed_ns;
	uint64_t waiting_since_ns; /* from which the two patiences count */

	/* From the kernel's records. */
	struct address_space *space; /* or NULL */
	uint32_t threads;
	uint64_t exit_record_ns; /* when a followed process ended, or 0 */
	bool is_polled;		 /* see news_polled */
	bool is_witness;	 /* see news_kernel_witness */
	bool is_run_guessed;	 /* no known process forked it */

	/* The table's own. */
	struct process *next; /* in its pid's chain */
	size_t index;	      /* in `claimed` or `unclaimed` */
	bool is_queued, is_ring_wanted;
};

static inline bool process_is_claimed(const struct process *process)
{
	return process->state != PROCESS_SIGHTED && process->state != PROCESS_VANISHED;
}

static inline bool process_has_ended(const struct process *process)
{
	return process->state == PROCESS_ENDED || process->state == PROCESS_SETTLED;
}

static inline bool process_is_root(const struct process *process)
{
	return process->birth == BORN_AS_ROOT;
}

/* Whether it lives in another pid namespace, where the pids of its children mean nothing to us. */
static inline bool process_has_foreign_pids(const struct process *process)
{
	return process->own_pid && process->own_pid != process->pid;
}
