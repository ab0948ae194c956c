#include "collector/record/exit_watch.h"

#include "collector/injection/injector.h"
#include "collector/os/cpu_clocks.h"
#include "collector/os/process_facts.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
	/* No child takes less. A zombie's own clock can move by about as much. */
	LEAST_CHILD_CPU_US = 50,
};

struct exit_watch {
	struct watch watch;	       /* on its pidfd; the fd is -1 where it is polled */
	const struct process *process; /* NULL in a leftover */
	uint64_t start_ns;
};

static int pidfd_of(const struct process *process)
{
	return process->watch ? process->watch->watch.fd : -1;
}

static bool has_lost_pid(const struct exit_watcher *watcher, const struct process *process)
{
	return process_table_find(watcher->table, process->pid, NEVER) != process;
}

static void read_totals(struct exit_watcher *watcher, const struct process *process, bool is_at_cut)
{
	const uint64_t read_ns = monotonic_ns();
	struct process_stat stat;

	if (watcher->table->wants_totals && process->totals.source != TOTALS_AT_CUT &&
	    process_stat_read(process->pid, &stat))
		news_totals(watcher->table, process,
			    (struct fault_totals){ is_at_cut ? TOTALS_AT_CUT : TOTALS_FROM_PROC,
						   stat.minor_faults, stat.major_faults, read_ns });
}

static struct usage_reading reading_of(struct cpu_time time)
{
	return (struct usage_reading){ .user_us = time.user_ns / 1000,
				       .system_us = time.system_ns / 1000 };
}

void exit_watcher_read_running(struct exit_watcher *watcher, const struct process *process,
			       bool is_at_cut)
{
	struct usage_reading reading;
	struct cpu_time time;
	uint64_t peak_kib;

	read_totals(watcher, process, is_at_cut);
	if (process->usage.outside.source || !cpu_time_read(process->pid, &time) ||
	    !process_read_number(process->pid, "status", "VmHWM:", &peak_kib))
		return;
	reading = reading_of(time);
	reading.source = READ_WHILE_RUNNING;
	reading.own_peak_kib = (uint32_t)peak_kib;
	news_usage(watcher->table, process, reading);
}

static uint64_t microseconds_of(struct timeval time)
{
	return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

/* Only our own child is sure to keep its clocks, and its place in /proc, until we have looked. */
static bool reap_root(struct exit_watcher *watcher, const struct process *process, int *status)
{
	struct cpu_time time = { 0 };
	const bool has_time = cpu_time_read(process->pid, &time);
	struct usage_reading reading = reading_of(time);
	struct rusage usage, own;

	read_totals(watcher, process, false);
	if (wait4(process->pid, status, WNOHANG, &usage) <= 0)
		return false;
	reading.source = READ_BY_COLLECTOR;
	reading.peak_kib = (uint32_t)usage.ru_maxrss;
	reading.inherited_peak_kib =
		getrusage(RUSAGE_SELF, &own) ? PEAK_UNKNOWN : (uint32_t)own.ru_maxrss;
	reading.has_reaped = microseconds_of(usage.ru_utime) + microseconds_of(usage.ru_stime) >
			     reading.user_us + reading.system_us + LEAST_CHILD_CPU_US;
	if (has_time)
		news_usage(watcher->table, process, reading);
	return true;
}

static void seek_status(struct exit_watcher *watcher, const struct process *process)
{
	const int pidfd = pidfd_of(process);
	int status;

	if (process->status != NO_STATUS)
		return;
	if (process_is_root(process)
		    ? reap_root(watcher, process, &status)
		    : pidfd >= 0 && process_exit_status(process->pid, pidfd, &status))
		news_status(watcher->table, process, status);
}

static void tell_exit(struct exit_watcher *watcher, const struct process *process)
{
	news_time(watcher->table, monotonic_ns());
	news_exit(watcher->table, process);
	seek_status(watcher, process);
}

static void free_watch(struct exit_watcher *watcher, struct exit_watch *watch)
{
	watcher->spare_pidfds += watch->watch.fd >= 0;
	sys_close(watch->watch.fd);
	free(watch);
}

static void on_exit_seen(void *context, struct watch *fired)
{
	struct exit_watcher *watcher = context;
	struct exit_watch *watch = WATCH_OWNER(fired, struct exit_watch);
	size_t index = 0;

	if (watch->process) {
		tell_exit(watcher, watch->process);
		return;
	}
	while (watcher->leftovers[index] != watch)
		index++;
	arrdelswap(watcher->leftovers, index);
	free_watch(watcher, watch);
}

bool exit_watch_is_needed(const struct process *process)
{
	return process->state == PROCESS_RUNNING && !process->watch;
}

void exit_watch_start(struct exit_watcher *watcher, const struct process *process, int pidfd)
{
	struct exit_watch *watch = memory_zeroed(1, sizeof(*watch));

	*watch = (struct exit_watch){
		{ .fd = pidfd < 0 ? -1 : pidfd, .fired = on_exit_seen, .context = watcher },
		process,
		watcher->table->now_ns
	};
	news_watched(watcher->table, process, watch);
	if (pidfd >= 0 && watcher->spare_pidfds) {
		watcher->spare_pidfds--;
		event_loop_watch(watcher->loop, &watch->watch);
		return;
	}
	if (pidfd == -ESRCH || (pidfd >= 0 && pidfd_has_ended(pidfd)))
		tell_exit(watcher, process);
	sys_close(pidfd);
	watch->watch.fd = -1;
}

void exit_watch_start_by_pid(struct exit_watcher *watcher, const struct process *process)
{
	if (exit_watch_is_needed(process))
		exit_watch_start(watcher, process,
				 has_lost_pid(watcher, process) ? -ESRCH
								: pidfd_of_pid(process->pid));
}

void exit_watch_stop(struct exit_watcher *watcher, const struct process *process)
{
	struct exit_watch *watch = process->watch;

	if (watch && watch->watch.pending) {
		watch->process = NULL;
		arrput(watcher->leftovers, watch);
	} else if (watch) {
		free_watch(watcher, watch);
	}
}

bool exit_watch_rules_out(const struct process *process, int pidfd)
{
	return pidfd >= 0 && pidfd_of(process) >= 0 &&
	       !(pidfd_has_ended(pidfd) && pidfds_may_match(pidfd, pidfd_of(process)));
}

bool exit_watch_denies_end(const struct process *process, uint64_t wait_ns)
{
	/* A pidfd that was opened after the wait may be that of the pid's next owner. */
	return process->state == PROCESS_RUNNING && pidfd_of(process) >= 0 &&
	       process->watch->start_ns < wait_ns && !pidfd_has_ended(pidfd_of(process));
}

void exit_watch_signal(const struct exit_watcher *watcher, const struct process *process,
		       int signal)
{
	/* Without a pidfd, the pid was seen alive a tick ago at most: too recently for reuse. */
	if (pidfd_of(process) >= 0)
		pidfd_signal(pidfd_of(process), signal);
	else if (!has_lost_pid(watcher, process))
		kill(process->pid, signal);
}

static bool has_ended_unwatched(struct exit_watcher *watcher, const struct process *process)
{
	if (process_is_root(process) && injector_leaves_news(process->pid, WEXITED))
		seek_status(watcher, process);
	return process->status != NO_STATUS || has_lost_pid(watcher, process) ||
	       (kill(process->pid, 0) && errno == ESRCH);
}

void exit_watcher_poll(struct exit_watcher *watcher, bool all)
{
	array_each(entry, watcher->table->claimed) {
		const struct process *process = *entry;

		if (process->state == PROCESS_RUNNING &&
		    (pidfd_of(process) < 0 ? has_ended_unwatched(watcher, process)
					   : all && pidfd_has_ended(pidfd_of(process))))
			tell_exit(watcher, process);
	}
}

void exit_watcher_seek_statuses(struct exit_watcher *watcher)
{
	array_each(process, watcher->table->queue)
		if ((*process)->state == PROCESS_SETTLED)
			seek_status(watcher, *process);
}

void exit_watcher_free(struct exit_watcher *watcher)
{
	if (!watcher->table)
		return;
	array_each(process, watcher->table->claimed)
		exit_watch_stop(watcher, *process);
	array_each(watch, watcher->leftovers)
		free_watch(watcher, *watch);
	arrfree(watcher->leftovers);
}
