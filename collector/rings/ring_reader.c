#include "collector/rings/ring_reader.h"

#include "formats/base/clock.h"

#include <string.h>

#define PATIENCE SECOND

uint64_t ring_cursor_pending(struct ring_cursor *cursor)
{
	struct ring_control *control = cursor->control;
	/* Acquire keeps the load of the guard second, since a writer sets the guard first. */
	uint64_t head = atomic_load_explicit(&control->head, memory_order_acquire);
	/* Relaxed: these two are only compared with our own copies. */
	uint64_t guard = atomic_load_explicit(&control->guard, memory_order_relaxed);
	uint64_t tail = atomic_load_explicit(&control->tail, memory_order_relaxed);

	if (guard != cursor->salt || tail != cursor->position ||
	    head - cursor->position > cursor->capacity)
		cursor->damaged = true;
	return cursor->damaged ? cursor->capacity : head - cursor->position;
}

/* The kind of a cell that passes its check, or 0. */
static uint8_t checked_kind(const struct ring_cursor *cursor, const struct ring_cell *cells,
			    uint64_t index)
{
	const struct ring_cell *cell = &cells[index];
	uint8_t kind = (uint8_t)cell->tag;
	uint64_t expected = ring_tag(cursor->salt, cursor->position + index, kind,
				     (uint32_t)(cell->tag >> 32), cell->data);

	return cell->tag == expected ? kind : 0;
}

static bool body_is_whole(const struct ring_cursor *cursor, const struct ring_cell *cells,
			  uint64_t first, uint64_t end)
{
	for (uint64_t index = first; index < end; index++)
		if (checked_kind(cursor, cells, index) != RING_BODY_CELL)
			return false;
	return true;
}

/* Squeezes out the kind and check of each body cell, which leaves the body contiguous. */
static const uint8_t *pack_body(struct ring_cell *cells, uint64_t count)
{
	uint8_t *body = (uint8_t *)cells;

	for (uint64_t index = 0; index < count; index++)
		memmove(body + index * RING_BODY_BYTES, (uint8_t *)&cells[index] + sizeof(uint32_t),
			RING_BODY_BYTES);
	return body;
}

void ring_cursor_advance(struct ring_cursor *cursor, struct ring_cell *cells, uint64_t count,
			 bool final, ring_event_handler *handler, void *context)
{
	uint64_t index = 0;

	while (index < count) {
		struct ring_event event = { .kind = checked_kind(cursor, cells, index),
					    .value = (uint32_t)(cells[index].tag >> 32),
					    .time_ns = cells[index].data + cursor->shift_ns,
					    .position = cursor->position + index };
		uint64_t body_cells = event.kind & RING_HAS_BODY ? ring_body_cells(event.value) : 0;
		uint64_t end = index + 1 + body_cells;

		if (event.kind == RING_BODY_CELL) {
			/* The rest of an event whose first cell was bad. That one was counted. */
		} else if (event.kind && end <= count &&
			   body_is_whole(cursor, cells, index + 1, end)) {
			event.body = pack_body(cells + index + 1, body_cells);
			handler(context, &event);
		} else if ((final || event.position < cursor->given_up_end) && !cursor->damaged) {
			cursor->unfinished++;
		} else {
			/* Its writer may still finish it. Or the ring is damaged and its end
			 * unknown, and some stale cell further on would pass the 24-bit check by
			 * chance. */
			break;
		}
		index = end < count ? end : count;
	}
	cursor->position += index;
	/* Release pairs with the acquire in ring_reserve: our copy of these cells is complete. */
	atomic_store_explicit(&cursor->control->tail, cursor->position, memory_order_release);
}

/* A writer that was only slow loses its event, and spoils at most some cells of a later lap. */
void ring_cursor_note_stall(struct ring_cursor *cursor, uint64_t end, uint64_t now_ns)
{
	if (cursor->position >= cursor->stall_end) {
		cursor->stall_end = end;
		cursor->stall_ns = now_ns;
	} else if (now_ns - cursor->stall_ns >= PATIENCE ||
		   end - cursor->position > cursor->capacity / 2) {
		cursor->given_up_end = cursor->stall_end;
	}
}

uint64_t ring_cursor_lost(const struct ring_cursor *cursor)
{
	if (cursor->damaged)
		return cursor->unfinished + 1;
	/* Relaxed: a plain count. */
	return cursor->unfinished +
	       atomic_load_explicit(&cursor->control->dropped, memory_order_relaxed);
}
