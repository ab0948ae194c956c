#include "formats/model/thread_history.h"

#include <sys/param.h>

#define OPEN UINT64_MAX

enum {
	/* How long the kernel may work on a fault between two waits for it, or after the last. */
	FAULT_WORK_NS = 300000,
	/* The same for a wait that is known to be a fault's: reading ahead may take long. */
	KNOWN_FAULT_WORK_NS = 5000000,
};

static void change(struct thread_history *thread, enum thread_state state, uint64_t time_ns)
{
	struct thread_span *last = arrlen(thread->spans) ? &arrlast(thread->spans) : NULL;

	if (last && last->state == state && span_is_active(last))
		return;
	if (last)
		time_ns = last->end_ns = MAX(time_ns, last->start_ns);
	arrput(thread->spans, ((struct thread_span){ time_ns, OPEN, .state = (uint8_t)state }));
}

/* An id comes again when it is reused, and when another thread's exec takes over the first's. */
static struct thread_history *find_thread(struct process_history *history,
					  const struct thread_event *event, uint64_t time_ns)
{
	const ptrdiff_t known = hmgeti(history->latest, event->thread);
	const bool is_born = event->news == NEWS_BORN;

	if (known >= 0 && !is_born && !history->threads[history->latest[known].value].has_ended)
		return &history->threads[history->latest[known].value];
	if (known >= 0 && event->news != NEWS_EXEC_DONE && event->news != NEWS_RUNNING && !is_born)
		return NULL;
	hmput(history->latest, event->thread, arrlenu(history->threads));
	arrput(history->threads,
	       ((struct thread_history){ .id = event->thread,
					 .creator = is_born ? event->creator : 0 }));
	change(&arrlast(history->threads), is_born ? THREAD_RUNNABLE : THREAD_RUNNING, time_ns);
	return &arrlast(history->threads);
}

static uint32_t add_wait(struct process_history *history, const struct thread_event *event)
{
	arrput(history->waits, ((struct seen_wait){ event->facts, arrlenu(history->frames),
						    event->stack.depth, event->stack.guessed }));
	for (uint32_t index = 0; index < event->stack.depth; index++)
		arrput(history->frames, event->stack.frames[index]);
	return (uint32_t)arrlenu(history->waits);
}

/* The kernel tells of a major fault when it is over, and it may have waited more than once. */
static void take_page_read(struct process_history *history, struct thread_history *thread,
			   const struct thread_event *event, uint64_t time_ns)
{
	uint64_t work_ns = 0;
	uint32_t number = 0;

	for (size_t index = arrlenu(thread->spans); index-- && work_ns < KNOWN_FAULT_WORK_NS;) {
		struct thread_span *span = &thread->spans[index];
		const struct seen_wait *seen = span_wait(history, span);

		if (span->state == THREAD_RUNNING)
			work_ns += MAX(MIN(span->end_ns, time_ns), span->start_ns) - span->start_ns;
		if (span_is_active(span))
			continue;
		if (seen ? seen->facts.call != event->facts.call || seen->facts.subject
			 : work_ns >= FAULT_WORK_NS)
			return;
		span->wait = number = number ?: add_wait(history, event);
		span->state = THREAD_DISK;
	}
}

static void take_event(struct process_history *history, const struct thread_event *event,
		       uint64_t time_ns)
{
	struct thread_history *thread = find_thread(history, event, time_ns);
	struct thread_span *last = thread ? &arrlast(thread->spans) : NULL;

	history->is_polled |= event->is_polled && event->news == NEWS_RUNNING;
	switch (thread ? event->news : NEWS_BORN) {
	case NEWS_EXEC_DONE:
		arrput(history->exec_ends, time_ns);
		/* fall through */
	case NEWS_RUNNING:
		change(thread, THREAD_RUNNING, time_ns);
		break;
	case NEWS_RUNNABLE:
		change(thread, THREAD_RUNNABLE, time_ns);
		break;
	case NEWS_BLOCKED:
		change(thread, THREAD_BLOCKED, time_ns);
		break;
	case NEWS_ENDED:
		last->end_ns = MAX(time_ns, last->start_ns);
		thread->has_ended = true;
		break;
	case NEWS_WAIT_SEEN:
		if (span_is_active(last))
			break;
		last->state = event->facts.state;
		last->wait = add_wait(history, event);
		break;
	case NEWS_PAGE_READ:
		take_page_read(history, thread, event, time_ns);
		break;
	default:
		break;
	}
}

static uint64_t first_time(const struct event_block *block)
{
	waits_each(reader, block, 1)
		return reader.event.clock_ns;
	return 0;
}

void history_add_image(struct process_history *history, const struct trace_image *image)
{
	struct event_block *blocks =
		blocks_by_time(trace_blocks(image->details, &wait_events), first_time);

	waits_each(reader, blocks, arrlenu(blocks))
		take_event(
			history, &reader.event,
			trace_time(image->details, reader.event.clock_ns - reader.event.lead_ns));
	arrfree(blocks);
}

void history_finish(struct process_history *history, uint64_t end_ns)
{
	array_each(thread, history->threads) {
		array_each(span, thread->spans) {
			span->start_ns = MIN(span->start_ns, end_ns);
			span->end_ns = MIN(span->end_ns, end_ns);
		}
	}
	hmfree(history->latest);
}

void history_free(struct process_history *history)
{
	array_each(thread, history->threads)
		arrfree(thread->spans);
	arrfree(history->threads);
	arrfree(history->waits);
	arrfree(history->frames);
	arrfree(history->exec_ends);
	hmfree(history->latest);
}
