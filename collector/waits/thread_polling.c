#include "collector/waits/thread_polling.h"

#include "collector/os/process_facts.h"
#include "formats/base/clock.h"

#include <sys/param.h>

enum {
	/* Less than this of waiting for a processor is saved up, and not reported by itself. */
	SMALLEST_DELAY_NS = 100000,
};

struct poll {
	struct thread_watch *watch;
	struct watched_thread *thread;
	struct thread_counters counters;
	uint64_t now_ns;
};

static struct thread_report report_of(const struct poll *poll, enum thread_news news,
				      uint64_t time_ns)
{
	return (struct thread_report){ poll->thread->pid,
				       .event = { .clock_ns = poll->now_ns,
						  .lead_ns = poll->now_ns - time_ns,
						  .thread = (uint32_t)poll->thread->key,
						  .news = news,
						  .is_polled = true } };
}

static void change(const struct poll *poll, enum thread_news news, uint64_t time_ns)
{
	struct watched_thread *thread = poll->thread;
	struct thread_report report;

	thread->since_ns = MIN(MAX(time_ns, thread->since_ns), poll->now_ns);
	thread->is_blocked = news == NEWS_BLOCKED;
	report = report_of(poll, news, thread->since_ns);
	poll->watch->report(poll->watch->context, &report);
}

static uint64_t new_delay(const struct poll *poll)
{
	return poll->counters.delay_ns -
	       MIN(poll->thread->counters.delay_ns, poll->counters.delay_ns);
}

static uint64_t new_activity(const struct poll *poll)
{
	return poll->counters.run_ns - MIN(poll->thread->counters.run_ns, poll->counters.run_ns) +
	       new_delay(poll);
}

/* A thread that wakes first waits for a processor. */
static void wake(const struct poll *poll, uint64_t time_ns)
{
	if (new_delay(poll) >= SMALLEST_DELAY_NS) {
		change(poll, NEWS_RUNNABLE, time_ns);
		time_ns = poll->thread->since_ns + new_delay(poll);
		poll->thread->counters.delay_ns = poll->counters.delay_ns;
	}
	change(poll, NEWS_RUNNING, time_ns);
}

/* The kernel adds a wait for a processor to its counter when that wait is over. */
static void place_delay(const struct poll *poll, uint64_t end_ns)
{
	if (new_delay(poll) < SMALLEST_DELAY_NS)
		return;
	change(poll, NEWS_RUNNABLE, end_ns - MIN(new_delay(poll), end_ns));
	/* What does not fit since the last change is placed later. */
	poll->thread->counters.delay_ns += end_ns - MIN(poll->thread->since_ns, end_ns);
	change(poll, NEWS_RUNNING, end_ns);
}

static void take_active(const struct poll *poll)
{
	struct watched_thread *thread = poll->thread;
	const uint64_t gap_ns = poll->now_ns - thread->polled_ns;

	/* The counters lag, so it has run for somewhat longer than they say. */
	if (thread->is_blocked)
		wake(poll,
		     poll->now_ns - MIN(gap_ns, new_activity(poll) + MIN(gap_ns, MILLISECOND) / 2));
	else
		place_delay(poll, poll->now_ns);
	thread->counters.run_ns = poll->counters.run_ns;
}

/* A new child is known to the recording only once it has run, and may hold a pipe before that. */
static void describe(struct thread_report *report, struct blocked_thread blocked)
{
	const int parent = process_parent(blocked.id.pid);
	int *pids = NULL;

	array_each(pid, blocked.pids)
		arrput(pids, *pid);
	thread_add_children(blocked.id, &pids);
	array_each(pid, blocked.pids)
		if (*pid == parent)
			thread_add_children((struct thread_id){ parent, parent }, &pids);
	blocked.pids = pids;
	thread_report_describe(report, &blocked);
	arrfree(pids);
}

static void take_blocked(const struct poll *poll, struct blocked_thread *blocked)
{
	struct watched_thread *thread = poll->thread;
	const uint64_t gap_ns = poll->now_ns - thread->polled_ns;
	const uint64_t active_ns = MIN(gap_ns, new_activity(poll));
	uint64_t start_ns = thread->polled_ns + active_ns;
	struct thread_report report = report_of(poll, NEWS_WAIT_SEEN, poll->now_ns);
	struct thread_counters later;

	if (thread->is_blocked) {
		start_ns += (gap_ns - active_ns) / 2;
		wake(poll, start_ns - active_ns);
	} else {
		place_delay(poll, start_ns);
	}
	change(poll, NEWS_BLOCKED, start_ns);
	thread->counters = poll->counters;
	blocked->since_ns = thread->since_ns;
	describe(&report, *blocked);
	/* If it has run meanwhile, its stack and descriptors were another call's. */
	if (!thread_read_counters(blocked->id, &later) || later.slices == poll->counters.slices)
		poll->watch->report(poll->watch->context, &report);
	thread_report_free(&report);
}

static void end(const struct poll *poll)
{
	const uint64_t time_ns = (poll->thread->polled_ns + poll->now_ns) / 2;

	/* It must have run to end, and may have woken another thread by that. */
	change(poll, NEWS_RUNNING, time_ns);
	change(poll, NEWS_ENDED, time_ns);
}

static void poll_thread(struct thread_watch *watch, struct thread_id id, const int *pids)
{
	struct poll poll = { watch, hmgetp_null(watch->threads, id.thread),
			     .now_ns = monotonic_ns() };
	struct blocked_thread blocked = { id, .pids = pids };
	struct watched_thread *thread = poll.thread;
	enum thread_activity activity;

	if (thread && thread->is_blocked && thread_read_counters(id, &poll.counters) &&
	    poll.counters.slices && poll.counters.slices == thread->counters.slices) {
		thread->round = watch->round;
		thread->polled_ns = poll.now_ns;
		return;
	}
	activity = thread_read_call(id, &blocked.call);
	if (!thread_read_counters(id, &poll.counters) && thread)
		poll.counters = thread->counters;
	/* It may have gone on to another wait just before the counters, which would hide that. */
	if (activity == ACTIVITY_BLOCKED)
		activity = thread_read_call(id, &blocked.call);
	if (activity == ACTIVITY_GONE)
		return;
	poll.now_ns = monotonic_ns();
	if (!thread) {
		hmputs(watch->threads, ((struct watched_thread){ id.thread, .pid = id.pid }));
		thread = poll.thread = hmgetp(watch->threads, id.thread);
		thread->polled_ns = poll.now_ns - MIN(new_activity(&poll), poll.now_ns);
		change(&poll, NEWS_BORN, thread->polled_ns);
		change(&poll, NEWS_RUNNING, thread->polled_ns);
	}
	if (activity == ACTIVITY_ACTIVE)
		take_active(&poll);
	else
		take_blocked(&poll, &blocked);
	thread->round = watch->round;
	thread->polled_ns = poll.now_ns;
}

void thread_watch_poll(struct thread_watch *watch, const int *pids)
{
	watch->round++;
	array_each(pid, pids) {
		int *threads = process_list_numbers(*pid, "task");

		array_each(thread, threads)
			poll_thread(watch, (struct thread_id){ *pid, *thread }, pids);
		arrfree(threads);
	}
	for (size_t index = hmlenu(watch->threads); index--;) {
		if (watch->threads[index].round == watch->round)
			continue;
		end(&(struct poll){ watch, &watch->threads[index], .now_ns = monotonic_ns() });
		(void)hmdel(watch->threads, watch->threads[index].key);
	}
}
