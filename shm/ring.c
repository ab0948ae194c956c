/* The writing side of the ring. */
#include "shm/ring_cells.h"

#include <string.h>

void ring_writer_init(struct ring_writer *ring, void *memory, uint64_t capacity, uint64_t salt)
{
	*ring = (struct ring_writer){ .control = memory, .capacity = capacity, .salt = salt };
	/* Relaxed: the collector judges the guard only after this process has announced itself. */
	atomic_store_explicit(&ring->control->guard, salt, memory_order_relaxed);
}

void ring_count_dropped(const struct ring_writer *ring)
{
	/* Relaxed: a plain count, which publishes nothing else. */
	atomic_fetch_add_explicit(&ring->control->dropped, 1, memory_order_relaxed);
}

bool ring_put(const struct ring_writer *ring, uint8_t kind, uint32_t value, uint64_t time_ns)
{
	uint64_t position;

	if (!ring_reserve(ring, 1, &position))
		return false;
	ring_fill(ring, position, kind, value, time_ns);
	return true;
}

bool ring_begin(const struct ring_writer *ring, struct ring_body *body, uint8_t kind, uint64_t size,
		uint64_t time_ns)
{
	uint64_t position;

	*body = (struct ring_body){ .ring = ring };
	if (!ring_reserve(ring, 1 + ring_body_cells(size), &position))
		return false;
	ring_fill(ring, position, kind, (uint32_t)size, time_ns);
	body->position = position + 1;
	body->remaining = size;
	return true;
}

static inline void put_cell(struct ring_body *body, const uint8_t *bytes)
{
	uint32_t value;
	uint64_t data;

	memcpy(&value, bytes, sizeof(value));
	memcpy(&data, bytes + sizeof(value), sizeof(data));
	ring_fill(body->ring, body->position++, RING_BODY_CELL, value, data);
}

void ring_append(struct ring_body *body, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	const uint8_t *const end = next + (size < body->remaining ? size : body->remaining);

	body->remaining -= (uint64_t)(end - next);
	while (next < end) {
		if (!body->filled && end - next >= RING_BODY_BYTES) {
			put_cell(body, next);
			next += RING_BODY_BYTES;
			continue;
		}
		body->bytes[body->filled++] = *next++;
		if (body->filled == RING_BODY_BYTES || (next == end && !body->remaining)) {
			put_cell(body, body->bytes);
			body->filled = 0;
		}
	}
}
