/*
 * The one model of a recording's processes and their images, until they are written. It is fed
 * through news.h and emptied through process_rounds.h, and process.h has the states. None of these
 * makes a system call or reads a clock.
 */
#pragma once

#include "collector/launch/goal.h"
#include "collector/record/process.h"
#include "formats/base/clock.h"

enum {
	PID_CHAINS = 1024
};

struct run_window {
	uint64_t start_ns;
	uint64_t cut_ns;	  /* when it reached its goal, or NEVER */
	const char *awaited_mark; /* that will cut it, or NULL; for the caller to set */
	uint32_t live;		  /* its claimed processes that have not been written */
};

struct process_table {
	enum {
		TABLE_RECORDING,
		TABLE_FINISHING,
		TABLE_OVER,
	} phase;
	int collector_pid;
	bool wants_totals; /* of page faults */
	uint64_t now_ns, hellos_read_ns;
	uint64_t exec_count;
	/* Arrays. The queue has the claimed processes that have ended, or have an image to write.
	 */
	struct run_window *runs;
	struct process **claimed, **unclaimed, **queue;
	/*
	 * A hash table by pid, in which a pid's owners follow each other, latest first. Every
	 * sample is looked up here, and pids are dense enough to need no hashing.
	 */
	struct process *chains[PID_CHAINS];
	struct written_block *written; /* a hash table */
	/* A set. By pid, since a child may be known before its parent. */
	struct parent_pid {
		int key;
	} * parents;
	/* Of the current round. */
	bool reads_all_rings, is_mark_hidden;
};

void process_table_init(struct process_table *table, int collector_pid, bool wants_totals);
void process_table_free(struct process_table *table);

/* The process that had the pid at that time, as far as is known; at NEVER, the latest. Or NULL. */
const struct process *process_table_find(struct process_table *table, int pid, uint64_t time_ns);
