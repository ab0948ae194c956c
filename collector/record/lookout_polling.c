/* Finds forks and execs in /proc, where the kernel's records of them cannot be had. */
#include "collector/record/lookout_private.h"

#include <sys/param.h>

#define LEAST_INTERVAL (MILLISECOND / 2)

enum {
	/* Polling takes at most one part in this many of a processor. */
	REST_PER_WORK = 10,
};

void lookout_start_polling(struct lookout *lookout, struct followed *followed, bool is_unnamed)
{
	if (!followed->process->is_polled)
		arrput(lookout->polled, followed);
	news_polled(lookout->table, followed->process);
	followed->has_probe = false;
	if (is_unnamed || !process_stat_read(followed->process->pid, &followed->seen))
		followed->seen = (struct process_stat){ .is_fork = true };
}

/* A name alone proves nothing, since programs rename themselves. */
static bool shows_exec(const struct process_stat *before, const struct process_stat *now)
{
	if (before->is_fork || now->is_fork)
		return !now->is_fork;
	return before->environment_end != now->environment_end &&
	       ((before->environment_end && now->environment_end) ||
		strcmp(before->name, now->name) != 0);
}

static bool is_same_program(const struct process_stat *before, const struct process_stat *now)
{
	return before->environment_end == now->environment_end && !strcmp(before->name, now->name);
}

static void look_for_exec(struct lookout *lookout, struct followed *followed)
{
	const int pid = followed->process->pid;
	struct process_stat now, after;
	char *arguments, *exe;

	if (!process_stat_read(pid, &now) || is_same_program(&followed->seen, &now))
		return;
	exe = process_exe(pid);
	/* Without arguments it is in the middle of an exec, or ending. */
	arguments = process_arguments(pid);
	if (arguments && process_stat_read(pid, &after) && is_same_program(&now, &after)) {
		if (shows_exec(&followed->seen, &now)) {
			struct program_names *names;

			news_kernel_exec(lookout->table, pid, lookout->table->now_ns);
			names = lookout_name_last_exec(lookout);
			names->exe = native_intern_string(lookout->writer, exe);
			names->arguments =
				native_intern(lookout->writer, arguments, arrlenu(arguments));
		}
		followed->seen = now;
	}
	arrfree(arguments);
	free(exe);
}

static void add_child(struct lookout *lookout, const struct process *parent, int pid)
{
	const struct process *known = process_table_find(lookout->table, pid, NEVER);
	struct followed *child;
	struct process_stat stat;

	/* A zombie may have been written already, and the kernel reports one that is unclaimed. */
	if (!process_stat_read(pid, &stat) || stat.is_exiting ||
	    (known && known->state != PROCESS_RUNNING))
		return;
	news_time(lookout->table, monotonic_ns());
	if (!known)
		news_kernel_fork(lookout->table, pid, parent->pid, lookout->table->now_ns);
	child = lookout_add(lookout, pid, parent->pid, parent->run);
	if (!child)
		return;
	/* One that the table has just made is polled by birth. */
	if (child->process->is_polled)
		arrput(lookout->polled, child);
	lookout_start_polling(lookout, child, true);
	child->has_probe = timeline_last_probed(&child->process->timeline) &&
			   timeline_last_probed(&child->process->timeline)->slot != NO_SLOT;
}

static void poll_process(struct lookout *lookout, struct followed *followed)
{
	int *children;

	if (followed->process->state != PROCESS_RUNNING)
		return;
	news_time(lookout->table, monotonic_ns());
	if (!followed->has_probe)
		look_for_exec(lookout, followed);
	children = process_children(followed->process->pid);
	array_each(child, children)
		if (!lookout_find(lookout, *child))
			add_child(lookout, followed->process, *child);
	arrfree(children);
}

uint64_t lookout_poll(struct lookout *lookout)
{
	const uint64_t start_ns = arrlen(lookout->polled) ? monotonic_ns() : 0;

	if (start_ns && start_ns >= lookout->next_poll_ns) {
		const uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		/* The array grows meanwhile. */
		for (size_t index = 0; index < arrlenu(lookout->polled); index++)
			poll_process(lookout, lookout->polled[index]);
		lookout->next_poll_ns =
			start_ns +
			MAX(LEAST_INTERVAL,
			    REST_PER_WORK * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns));
	}
	return earlier_of(start_ns ? lookout->next_poll_ns : NEVER,
			  arrlen(lookout->unnamed) ? lookout->next_reading_ns : NEVER);
}
