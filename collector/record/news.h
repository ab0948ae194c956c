/*
 * All that can be told to the process table. Times are CLOCK_MONOTONIC.
 *
 * Each source gives its own news in order, and the sources may overtake each other freely, except:
 *   - The kernel's records up to the moment at which a hello or an event was read come before it,
 *     and those up to a process's exit come before the process is written. They may be far ahead.
 *   - A process's exit comes before a hello from the next process with its pid.
 *   - Without the kernel's records, only a wait shows that a pid has changed hands. So the wait for
 *     a child that sent no hello comes before the next owner's hello, and no ring stays stalled
 *     before a wait until that pid is reused. Rings are read far more often than pids come round.
 *
 * Where a function returns a PROCESS_RUNNING process without a watch, the caller must find out
 * when it ends.
 */
#pragma once

#include "collector/record/process_table.h"

/* From the collector itself. */

/* The table knows no other present time. Tell it before news that was read since the last call. */
void news_time(struct process_table *table, uint64_t now_ns);
/* Starts the next run with the collector's own child. Takes over `launch`. */
const struct process *news_launch(struct process_table *table, int pid,
				  struct launch_record *launch);
/* What the run does after that time stays out of the trace. The earliest cut holds. */
void news_cut(struct process_table *table, uint32_t run, uint64_t time_ns);
/* From now on nothing is held back for what a parent may yet tell. */
void news_finishing(struct process_table *table);
/* Abandons what still runs, and ignores the kernel from now on. Repeat it for late children. */
void news_recording_over(struct process_table *table);

/* From watching a process. */

void news_watched(struct process_table *table, const struct process *process,
		  struct exit_watch *watch);
/* It has ended by now. */
void news_exit(struct process_table *table, const struct process *process);
void news_status(struct process_table *table, const struct process *process, int status);
/* Those from its run's cut are never replaced. */
void news_totals(struct process_table *table, const struct process *process,
		 struct fault_totals totals);
/* A reading of a running process is never replaced. */
void news_usage(struct process_table *table, const struct process *process,
		struct usage_reading reading);

/* From the probes. */

/*
 * Takes over a new IMAGE_FROM_PROBE, which lacks `has_start` if it was found in the pool without a
 * hello. `is_other_process` says that the sender's pidfd is not that of process_table_find's
 * process. NULL, with the image freed, for a pid that cannot be.
 */
const struct process *news_hello(struct process_table *table, int pid, struct image *image,
				 bool is_other_process);
/*
 * Call it once for each such image, when it has `has_start`. `ppid` matters only for a process in
 * another pid namespace: it is the parent's pid in ours, or 0 if that is unknown.
 */
void news_image_start(struct process_table *table, struct image *image, int ppid);
/* Every hello that was sent before that time has been told. */
void news_hellos_read(struct process_table *table, uint64_t time_ns);
/* After a reading that process_rounds_plan_reads asked for. A final one has set NO_SLOT. */
void news_ring_read(struct process_table *table, struct image *image, bool is_stalled);
/*
 * Returns the child, or NULL if it has been written already. It may take over `event->launch`.
 * A CHILD_VFORK_EVENT belongs in the child's first probed image if that is IMAGE_FROM_VFORK, and
 * has otherwise come too late.
 */
const struct process *news_child(struct process_table *table, const struct process *parent,
				 struct child_event *event);

/* From the lookout. */

/*
 * Claims a process that exists, since no probe may ever tell of it. `ppid` and `run` count only if
 * it is not known yet. NULL once the recording is over.
 */
const struct process *news_followed(struct process_table *table, int pid, int ppid, uint32_t run);
/* The kernel's records of it begin now, when it has this many threads. */
void news_threads(struct process_table *table, const struct process *process, uint32_t threads);
/* From now on, what is told as the kernel's forks and execs of it was found in /proc, and late. */
void news_polled(struct process_table *table, const struct process *process);
/* The kernel's record of its last thread's exit was a true one. Only its watch ends it. */
void news_exit_time(struct process_table *table, const struct process *process, uint64_t time_ns);

/* From the kernel's records. */

/* `parent` is `pid` for a new thread. */
void news_kernel_fork(struct process_table *table, int pid, int parent, uint64_t time_ns);
void news_kernel_exec(struct process_table *table, int pid, uint64_t time_ns);
/* It is the signal witness of an onset that is being recorded, and stays out of the trace. */
void news_kernel_witness(struct process_table *table, int pid, uint64_t time_ns);
/* Of one thread. */
void news_kernel_exit(struct process_table *table, int pid, int parent, uint64_t time_ns);
/*
 * For a mapping, or a sample of any kind: the image in whose `kernel` it belongs. Its process has
 * a `space`. NULL once the recording is over.
 */
struct image *news_kernel_sample(struct process_table *table, int pid, uint64_t time_ns);
