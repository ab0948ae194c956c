/* The collector's side of the ring. It reads private copies, and trusts none of their bytes. */
#pragma once

#include "shm/ring.h"

struct ring_cursor {
	struct ring_control *control;
	uint64_t capacity;
	uint64_t salt;
	uint64_t shift_ns;   /* added to each event's time, modulo 2^64 */
	uint64_t position;   /* the collector's own copy of the tail */
	uint64_t unfinished; /* events whose cells failed the check */
	bool damaged;	     /* the control was overwritten, so the loss cannot be counted */
	/* The events before `stall_end` had all been begun at `stall_ns`. */
	uint64_t stall_end, stall_ns;
	uint64_t ready_bytes;  /* see ring_pool_make_ready */
	uint64_t given_up_end; /* no event before it is waited for */
};

struct ring_event {
	uint8_t kind;
	uint32_t value; /* with RING_HAS_BODY, the size of `body` */
	uint64_t time_ns;
	const uint8_t *body; /* unaligned, and valid only during the call */
	uint64_t position;
};

typedef void ring_event_handler(void *context, const struct ring_event *event);

/* How many cells to copy, from the cursor's position on. */
uint64_t ring_cursor_pending(struct ring_cursor *cursor);

/*
 * Hands over the events in `cells`, which it overwrites, and frees their room in the ring.
 * With `final` it counts and skips the unfinished ones. Otherwise it stops at the first, whose
 * writer may still finish it.
 */
void ring_cursor_advance(struct ring_cursor *cursor, struct ring_cell *cells, uint64_t count,
			 bool final, ring_event_handler *handler, void *context);

/*
 * For a cursor that has stopped short of `end`. A writer that is cancelled, or left by a handler's
 * longjmp, never finishes its event. So in time this makes the next advance count and skip it.
 */
void ring_cursor_note_stall(struct ring_cursor *cursor, uint64_t end, uint64_t now_ns);

/* Events dropped by writers or left unfinished. At least 1 for a damaged ring. */
uint64_t ring_cursor_lost(const struct ring_cursor *cursor);
