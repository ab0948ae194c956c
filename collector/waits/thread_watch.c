#include "collector/waits/thread_watch.h"

#include "formats/base/clock.h"

#include <sys/param.h>

enum {
	/*
	 * The kernel records when a woken thread gets a processor, but not when it was woken. Later
	 * looks find that out, to within this part of the wait.
	 */
	LOOKS_PER_WAIT = 16,
	LONGEST_PAUSE_NS = 8000000,
};

/* A look takes time, and holds only if the records show the thread blocked throughout. */
struct sighting {
	struct thread_report report;
	uint64_t began_ns;
};

void thread_report_describe(struct thread_report *report, const struct blocked_thread *thread)
{
	report->event.news = NEWS_WAIT_SEEN;
	report->stack = thread_copy_stack(thread->id, &thread->call);
	report->wait = memory_resize(NULL, sizeof(*report->wait));
	wait_describe(thread, report->wait);
}

void thread_report_free(struct thread_report *report)
{
	free(report->wait);
	free(report->stack);
}

static void confirm(struct thread_watch *watch, const struct sighting *sighting)
{
	const struct thread_event *event = &sighting->report.event;
	struct watched_thread *thread = hmgetp_null(watch->threads, (int)event->thread);

	if (!thread || !thread->is_blocked || thread->since_ns > sighting->began_ns)
		return;
	thread->is_blocked = event->news != NEWS_RUNNABLE;
	thread->is_described = true;
	watch->report(watch->context, &sighting->report);
}

void thread_watch_settle(struct thread_watch *watch, uint64_t time_ns)
{
	size_t done = 0;

	for (; done < arrlenu(watch->sightings) &&
	       watch->sightings[done].report.event.clock_ns <= time_ns;
	     done++) {
		confirm(watch, &watch->sightings[done]);
		thread_report_free(&watch->sightings[done].report);
	}
	if (done)
		arrdeln(watch->sightings, 0, done);
}

void thread_watch_take(struct thread_watch *watch, int pid, const struct thread_event *change)
{
	thread_watch_settle(watch, change->clock_ns);
	if (change->news == NEWS_ENDED)
		(void)hmdel(watch->threads, (int)change->thread);
	else
		hmputs(watch->threads,
		       ((struct watched_thread){ (int)change->thread, pid,
						 .is_blocked = change->news == NEWS_BLOCKED,
						 .since_ns = change->clock_ns }));
	watch->report(watch->context, &(struct thread_report){ pid, .event = *change });
}

static int *list_processes(const struct thread_watch *watch)
{
	int *pids = NULL;

	for (size_t index = 0; index < hmlenu(watch->threads); index++)
		if (watch->threads[index].key == watch->threads[index].pid)
			arrput(pids, watch->threads[index].pid);
	return pids;
}

static void look_at(struct thread_watch *watch, struct watched_thread *thread, const int *pids)
{
	struct blocked_thread blocked = { { thread->pid, thread->key },
					  .since_ns = thread->since_ns,
					  .pids = pids };
	struct sighting sighting = { .report = { thread->pid,
						 { .thread = (uint32_t)thread->key,
						   .news = NEWS_RUNNABLE } },
				     .began_ns = monotonic_ns() };
	const enum thread_activity activity = thread_read_call(blocked.id, &blocked.call);

	thread->next_look_ns =
		sighting.began_ns +
		MIN((sighting.began_ns - thread->since_ns) / LOOKS_PER_WAIT, LONGEST_PAUSE_NS);
	if (activity == ACTIVITY_GONE || (activity == ACTIVITY_BLOCKED && thread->is_described))
		return;
	if (activity == ACTIVITY_BLOCKED)
		thread_report_describe(&sighting.report, &blocked);
	sighting.report.event.clock_ns = monotonic_ns();
	arrput(watch->sightings, sighting);
}

void thread_watch_look(struct thread_watch *watch)
{
	const uint64_t now_ns = monotonic_ns();
	int *pids = list_processes(watch);

	for (size_t index = 0; index < hmlenu(watch->threads); index++)
		if (watch->threads[index].is_blocked &&
		    watch->threads[index].next_look_ns <= now_ns)
			look_at(watch, &watch->threads[index], pids);
	arrfree(pids);
}

void thread_watch_free(struct thread_watch *watch)
{
	array_each(sighting, watch->sightings)
		thread_report_free(&sighting->report);
	arrfree(watch->sightings);
	hmfree(watch->threads);
}
