/* Replays the waits streams of one process, whose threads may outlast an image, into spans. */
#pragma once

#include "formats/model/waits.h"

/* Pointers to arrays in this file are stb_ds arrays. Times are from the start of the run. */

struct seen_wait {
	struct wait_facts facts;
	size_t first_frame; /* in the history's */
	uint32_t depth, guessed;
};

struct thread_span {
	uint64_t start_ns, end_ns;
	uint32_t wait; /* 1 + its index in the history's, or 0 if none was seen */
	uint8_t state; /* enum thread_state */
};

struct thread_history {
	uint32_t id;
	uint32_t creator;	   /* or 0 */
	struct thread_span *spans; /* at least one; each starts where the one before ends */
	bool has_ended;
};

struct process_history {
	struct thread_history *threads;
	struct seen_wait *waits;
	struct trace_frame *frames;
	uint64_t *exec_ends; /* the times at which the kernel had set a program up */
	bool is_polled;
	struct {
		uint32_t key;
		size_t value;
	} * latest; /* a map from an id to its place in `threads` */
};

/* The images must come in their order. */
void history_add_image(struct process_history *history, const struct trace_image *image);
/* Ends the spans that are open or last longer. */
void history_finish(struct process_history *history, uint64_t end_ns);
void history_free(struct process_history *history);

static inline const struct seen_wait *span_wait(const struct process_history *history,
						const struct thread_span *span)
{
	return span->wait ? &history->waits[span->wait - 1] : NULL;
}

static inline struct trace_stack wait_stack(const struct process_history *history,
					    const struct seen_wait *wait)
{
	return (struct trace_stack){ wait->depth ? history->frames + wait->first_frame : NULL,
				     wait->depth, wait->guessed };
}

/* Whether the thread ran, or could have. */
static inline bool span_is_active(const struct thread_span *span)
{
	return span->state <= THREAD_RUNNABLE;
}
