/*
 * Finds out when and how the table's processes end: by a pidfd in the event loop, or by polling
 * where descriptors run short.
 */
#pragma once

#include "collector/os/event_loop.h"
#include "collector/record/news.h"

struct exit_watcher {
	struct event_loop *loop;
	struct process_table *table;
	size_t spare_pidfds;
	/* An array of those whose processes have been written, but that the loop still points to.
	 */
	struct exit_watch **leftovers;
};

bool exit_watch_is_needed(const struct process *process);
/* Takes over `pidfd`, which may be a negative errno. */
void exit_watch_start(struct exit_watcher *watcher, const struct process *process, int pidfd);
/* The same by its pid, if it needs a watch. */
void exit_watch_start_by_pid(struct exit_watcher *watcher, const struct process *process);
/* Before the process is freed. */
void exit_watch_stop(struct exit_watcher *watcher, const struct process *process);

/* For a process that has ended: whether `pidfd` is sure to be another's. */
bool exit_watch_rules_out(const struct process *process, int pidfd);
/* Whether its pidfd shows that it still runs, although a wait at that time said that it ended. */
bool exit_watch_denies_end(const struct process *process, uint64_t wait_ns);
void exit_watch_signal(const struct exit_watcher *watcher, const struct process *process,
		       int signal);

/* Finds the ends that no watch will report; with `all`, also those that one has yet to. */
void exit_watcher_poll(struct exit_watcher *watcher, bool all);
/* Asks again for the statuses that settled processes lack. */
void exit_watcher_seek_statuses(struct exit_watcher *watcher);
/* Tells the usage and any wanted fault totals of one that runs. The pid must still be its own. */
void exit_watcher_read_running(struct exit_watcher *watcher, const struct process *process,
			       bool is_at_cut);
/* After the loop has been freed, and before the table is. */
void exit_watcher_free(struct exit_watcher *watcher);
