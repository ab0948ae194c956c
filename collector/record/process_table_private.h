/* How news.c and process_rounds.c change the process table. No other file includes this. */
#pragma once

#include "collector/record/process_table.h"

enum {
	PID_LIMIT = 1 << 22, /* the kernel's PID_MAX_LIMIT */
	/* About a millisecond for each step, so 32 bits last 52 days. */
	COARSE_TIME_SHIFT = 20,
	PIDS_PER_BLOCK = 64,
};

/* The last written process with some pid, in coarse time. Its parent may still tell of it. */
struct written_pid {
	uint32_t last_news;
	uint32_t written; /* 0 if there was none */
};

/* Pids come in runs, so blocks of them take less memory than single ones. */
struct written_block {
	int key; /* the pids over PIDS_PER_BLOCK */
	struct written_pid pids[PIDS_PER_BLOCK];
};

/* Valid until the next call. */
struct written_pid *process_table_written(struct process_table *table, int pid);

static inline bool is_valid_pid(int pid)
{
	return pid > 0 && pid < PID_LIMIT;
}

/* The owner of its pid before it that is still in the table, or NULL. */
static inline struct process *earlier_owner(const struct process *process)
{
	return process->next && process->next->pid == process->pid ? process->next : NULL;
}

static inline bool had_ended_by(const struct process *process, uint64_t time_ns)
{
	return process_has_ended(process) && process->end_ns < time_ns;
}

static inline uint32_t coarse_time(uint64_t time_ns)
{
	return (uint32_t)(time_ns >> COARSE_TIME_SHIFT);
}

/* Positive if the coarse time is the later one, even where it has wrapped round. */
static inline int32_t compare_coarse(uint32_t coarse, uint64_t time_ns)
{
	return (int32_t)(coarse - coarse_time(time_ns));
}

/* It starts as PROCESS_SIGHTED in the latest run, and follows `earlier` among its pid's owners. */
struct process *process_table_add(struct process_table *table, int pid, uint64_t time_ns,
				  struct process *earlier);
/* Frees it, and remembers it as written. */
void process_table_remove(struct process_table *table, struct process *process);
void process_table_enqueue(struct process_table *table, struct process *process);

/* These two give the table's own pointer, which is not const. */
struct process *process_table_own(struct process_table *table, const struct process *process);
struct process *process_table_owner_at(struct process_table *table, int pid, uint64_t time_ns);

/* The changes of state that process.h draws. Each passes over a process in any other state. */
void process_table_vanish(struct process_table *table, struct process *process, uint64_t time_ns);
void process_table_claim(struct process_table *table, struct process *process, uint64_t time_ns);
/* News of an end comes late, so the earliest time is the best. */
void process_table_end(struct process_table *table, struct process *process, uint64_t time_ns);
/* Every process that had ended by that time. */
void process_table_settle(struct process_table *table, uint64_t time_ns);
/* Every process that still runs. Those that have ended are settled. */
void process_table_abandon(struct process_table *table);
