/*
 * What each thread does: its changes of state, and what was seen of it while it was off the
 * processor. thread_history.h joins the two into spans.
 */
#pragma once

#include "formats/model/stacks.h"
#include "formats/model/stream_writer.h"

extern const struct event_kind wait_events;

/* The codes of the notes that say why perf events could not be opened, and that count losses. */
#define SWITCHES_REFUSED_CODE "switches_refused"
#define SWITCHES_LOST_CODE "switches_lost"

/* The call of a thread that waits for a page. */
#define CALL_PAGE_FAULT "page fault"

/* The numbers of these three enums are stored in trace files. */
enum thread_state {
	THREAD_RUNNING,
	THREAD_RUNNABLE, /* it waits for a processor */
	THREAD_DISK,
	THREAD_SLEEPING, /* only time ends it */
	THREAD_BLOCKED,
	THREAD_STATE_COUNT,
};

/* Who can end a wait. Which of them did is inferred when the trace is read. */
enum waker_scope {
	WAKER_OUTSIDE, /* nobody in the run */
	WAKER_CHILD,   /* the partner, or without one any */
	WAKER_THREAD,  /* of the same process: the partner, or without one any */
	WAKER_PARTNER, /* one of those processes, or a descendant */
	WAKER_ANYONE,  /* in the run or outside it */
	WAKER_SCOPE_COUNT,
};

enum thread_news {
	NEWS_RUNNING,
	NEWS_RUNNABLE,
	NEWS_BLOCKED,
	NEWS_BORN, /* and runnable */
	NEWS_ENDED,
	NEWS_EXEC_DONE, /* the kernel has set the new program up */
	NEWS_WAIT_SEEN, /* its facts are those of the wait that the thread is in */
	NEWS_PAGE_READ, /* its facts are those of the wait that has just ended */
	NEWS_COUNT,
};

enum {
	WAIT_MAX_PARTNERS = 8
};

struct wait_facts {
	uint8_t state; /* enum thread_state */
	uint8_t waker; /* enum waker_scope */
	uint8_t partner_count;
	text_id call;
	text_id subject;     /* a path, a pipe or a peer */
	uint64_t timeout_ns; /* from the start of the wait, or 0 */
	uint32_t partners[WAIT_MAX_PARTNERS];
};

struct thread_event {
	uint64_t clock_ns; /* when it was noticed; see image_details.base_ns */
	uint64_t lead_ns;  /* how much earlier it happened */
	uint32_t thread;
	uint32_t creator; /* for NEWS_BORN: a thread, or 0 */
	enum thread_news news;
	bool is_polled; /* its time is an estimate from /proc, and not the kernel's record */
	/* For NEWS_WAIT_SEEN and NEWS_PAGE_READ. */
	struct wait_facts facts;
	struct trace_stack stack;
};

void waits_put(struct stream_writer *writer, const struct thread_event *event);

struct wait_reader {
	struct block_cursor cursor;
	struct thread_event event;
	struct trace_frame frames[STACK_MAX_FRAMES];
};

/* Moves `reader->event` to the next one. False at the end, or if `cursor.bytes.failed`. */
bool waits_next(struct wait_reader *reader);
/* Loops over the events in some blocks, which are `reader.event`. */
#define waits_each(reader, blocks, count)                                                          \
	for (struct wait_reader reader = { .cursor = blocks_read(blocks, count) };                 \
	     waits_next(&(reader));)
