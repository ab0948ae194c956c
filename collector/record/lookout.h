/*
 * Follows, from outside, the processes that no probe may report: those below a program that cannot
 * be entered, a seccomp filter or a sandbox. It costs nothing until the first of them is announced.
 *
 * The kernel's records show every fork, exec and exit. Where they cannot be had, it polls /proc,
 * which misses short processes, and the trace says so. Either way the arguments come from /proc and
 * the status from a pidfd, so both are unknown for a process that is gone before the collector
 * runs.
 */
#pragma once

#include "collector/perf/perf_buffers.h"
#include "collector/record/exit_watch.h"
#include "shm/channel.h"

struct followed;

struct lookout {
	struct process_table *table;
	struct exit_watcher *exits;
	struct native_writer *writer;
	/* The recording's own buffers, which have every process's records. Or NULL. */
	const struct perf_buffers *all_records;
	size_t fd_budget;

	/* The rest starts as zeros. */
	struct perf_buffers *buffers; /* or NULL */
	bool has_tried_buffers;
	int expected_root; /* the pid of a command that has the events, and is not in the table yet
			    */
	struct followed_pid {
		int key;
		struct followed *value;
	} * followed; /* a map */
	struct program_names {
		uint64_t key; /* an exec_count */
		text_id exe, arguments;
	} * names;			     /* a map */
	struct followed **unnamed, **polled; /* arrays */
	uint64_t next_reading_ns, next_poll_ns;
};

/*
 * Follows a process that is waiting for this, and all that it starts from now on. Catch up with the
 * kernel first. Returns whether none of those can go unseen.
 */
bool lookout_follow(struct lookout *lookout, int pid, const struct follow_request *request);
/* A launch_request's before_unprobed. */
void lookout_expect_root(void *lookout, int pid, uint32_t unprobed_reason);
/* After the start of every command. */
void lookout_see_root(struct lookout *lookout, const struct process *root);
/* A probe has a ring in the process, and reports its execs until it asks to be followed. */
void lookout_see_probe(struct lookout *lookout, int pid);
/* Each of the kernel's records, after the table has been told of it. */
void lookout_see(struct lookout *lookout, const struct perf_item *item);

bool lookout_is_urgent(const struct lookout *lookout);
/* Reads the arguments of new programs. If it read any, tell it the newer records and keep them. */
bool lookout_read_arguments(struct lookout *lookout);
void lookout_keep_arguments(struct lookout *lookout);
/* Polls, if that is due. Returns when it next has something to do, or NEVER. */
uint64_t lookout_poll(struct lookout *lookout);

/* For a complete image: adds the names that were read, and a note if it may have unseen children.
 */
void lookout_complete(struct lookout *lookout, struct image *image);
/* Before the process is freed. */
void lookout_forget(struct lookout *lookout, const struct process *process);
/* After the loop has been freed. */
void lookout_free(struct lookout *lookout);
