#include "collector/launch/tree_stop.h"

#include "formats/base/containers.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* For processes that the scheduler is slow to run, and so to suspend. */
#define FREEZE_PATIENCE (200 * MILLISECOND)
#define FREEZE_PAUSE_US 100

int tree_stop_check(struct error *error)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	    strtol(link, NULL, 10) == getpid())
		return 0;
	return error_set(error, ENOENT,
			 "/proc: it does not show this pid namespace, so a command's processes "
			 "cannot be found to stop them. Mount a /proc of its own.");
}

bool is_own_child(const struct process_stat *process)
{
	/* Helpers have no exit signal. */
	return process->parent == getpid() && process->exit_signal;
}

static bool is_alive(const struct process_stat *process)
{
	/* A process whose first thread has ended shows as a zombie. */
	return !strchr("ZX", process->state) || process->threads > 1;
}

/* The start time tells the process from a later one with its pid. Returns whether it was sent. */
static bool send_signal(const struct process_stat *process, int signal)
{
	const int pidfd = pidfd_of_pid(process->pid);
	struct process_stat now;
	const bool sent = process_stat_read(process->pid, &now) &&
			  now.start_ticks == process->start_ticks &&
			  !(pidfd >= 0 ? pidfd_signal(pidfd, signal) : kill(process->pid, signal));

	sys_close(pidfd);
	return sent;
}

/* An array of the processes that could be the run's. */
static struct process_stat *scan(const struct tree_stop *stop)
{
	int *pids = stop->owner.lacks_proc ? NULL : process_list_all();
	struct process_stat *all = NULL, process;

	array_each(pid, pids)
		if (!(stop->owner.disowns && stop->owner.disowns(stop->owner.context, *pid)) &&
		    process_stat_read(*pid, &process))
			arrput(all, process);
	arrfree(pids);
	return all;
}

struct start_by_pid {
	int key;
	uint64_t value;
};

/* Brings the members up to date, parents first. Returns whether any is new. */
static bool refresh(struct tree_stop *stop)
{
	struct process_stat *all = scan(stop);
	struct start_by_pid *known = NULL, *found = NULL;
	bool has_grown = true, has_new = false;

	hmdefault(known, UINT64_MAX);
	array_each(member, stop->members)
		hmput(known, member->pid, member->start_ticks);
	array_clear(stop->members);
	while (has_grown) {
		has_grown = false;
		array_each(process, all) {
			const bool is_known = hmget(known, process->pid) == process->start_ticks;

			if (hmgeti(found, process->pid) >= 0 ||
			    !(is_known || hmgeti(found, process->parent) >= 0 ||
			      stop->owner.owns(stop->owner.context, process)))
				continue;
			hmput(found, process->pid, process->start_ticks);
			arrput(stop->members, *process);
			has_new |= !is_known;
			has_grown = true;
		}
	}
	hmfree(known);
	hmfree(found);
	arrfree(all);
	return has_new;
}

void tree_stop_hold(struct tree_stop *stop, int pid)
{
	struct process_stat process;

	if (process_stat_read(pid, &process) && send_signal(&process, SIGSTOP))
		arrput(stop->members, process);
}

/* Returns whether none of them could still fork. */
static bool suspend_members(const struct tree_stop *stop)
{
	bool is_still = true;

	/* One that waits in the kernel, as for a vfork child, will stop when it comes back. */
	array_each(member, stop->members)
		if (member->state != 'T' && is_alive(member) && send_signal(member, SIGSTOP))
			is_still &= member->state == 'D' || member->state == 't';
	return is_still;
}

void tree_stop_freeze(struct tree_stop *stop)
{
	const uint64_t deadline_ns = monotonic_ns() + FREEZE_PATIENCE;
	bool is_still = false;

	/* A scan of /proc can miss a new child, unless all were suspended before it began. */
	while (refresh(stop) || !is_still) {
		is_still = suspend_members(stop);
		if (monotonic_ns() > deadline_ns)
			return;
		if (!is_still)
			usleep(FREEZE_PAUSE_US);
	}
}

void tree_stop_begin(struct tree_stop *stop)
{
	array_each(member, stop->members)
		send_signal(member, SIGTERM);
	/* Children first, so that no parent's wait finds one suspended. */
	for (size_t index = arrlenu(stop->members); index--;)
		send_signal(&stop->members[index], SIGCONT);
	if (stop->owner.signal_hidden) {
		stop->owner.signal_hidden(stop->owner.context, SIGTERM);
		stop->owner.signal_hidden(stop->owner.context, SIGCONT);
	}
	stop->kill_ns = monotonic_ns() + GRACE_PERIOD;
}

bool tree_stop_follow(struct tree_stop *stop)
{
	const uint64_t now_ns = monotonic_ns();
	const bool were_all_dead = !tree_stop_survivors(stop);

	if (stop->owner.signal_hidden && now_ns >= stop->kill_ns)
		stop->owner.signal_hidden(stop->owner.context, SIGKILL);
	refresh(stop);
	/* One that ended during a scan may have left a child that only the next scan finds. */
	if (!tree_stop_survivors(stop) && !were_all_dead)
		refresh(stop);
	if (!tree_stop_survivors(stop))
		return true;
	if (now_ns < stop->kill_ns)
		return false;
	array_each(member, stop->members)
		send_signal(member, SIGKILL);
	if (!stop->has_killed)
		stop->kill_ns = now_ns;
	stop->has_killed = true;
	return now_ns >= stop->kill_ns + GRACE_PERIOD;
}

void tree_stop_await(struct tree_stop *stop)
{
	while (!tree_stop_follow(stop))
		usleep(TREE_STOP_INTERVAL / 1000);
}

size_t tree_stop_survivors(const struct tree_stop *stop)
{
	size_t count = 0;

	array_each(member, stop->members)
		count += is_alive(member);
	return count;
}

void tree_stop_free(struct tree_stop *stop)
{
	arrfree(stop->members);
}
