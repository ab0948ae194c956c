/* The writing side of the ring. */
#include "shm/ring.h"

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

static bool reserve(const struct ring_writer *ring, uint64_t cells, uint64_t *position)
{
	struct ring_control *control = ring->control;
	uint64_t head;

	do {
		/* Acquire pairs with the release in ring_cursor_advance: the collector has copied
		 * the cells before we reuse them. It also keeps the load of the head second, so
		 * that the head is never older than the tail. */
		uint64_t tail = atomic_load_explicit(&control->tail, memory_order_acquire);

		/* Relaxed, here and below: the head shares out positions and publishes no data. */
		head = atomic_load_explicit(&control->head, memory_order_relaxed);
		if (cells > ring->capacity || head - tail > ring->capacity - cells) {
			ring_count_dropped(ring);
			return false;
		}
	} while (!atomic_compare_exchange_weak_explicit(
		&control->head, &head, head + cells, memory_order_relaxed, memory_order_relaxed));
	*position = head;
	return true;
}

static void fill(const struct ring_writer *ring, uint64_t position, uint8_t kind, uint32_t value,
		 uint64_t data)
{
	struct ring_cell *cells = (struct ring_cell *)(ring->control + 1);
	struct ring_cell *cell = &cells[position & (ring->capacity - 1)];

	/* Relaxed: the check covers both words, so a reader that sees only one rejects the cell. */
	__atomic_store_n(&cell->data, data, __ATOMIC_RELAXED);
	__atomic_store_n(&cell->tag, ring_tag(ring->salt, position, kind, value, data),
			 __ATOMIC_RELAXED);
}

bool ring_put(const struct ring_writer *ring, uint8_t kind, uint32_t value, uint64_t time_ns)
{
	uint64_t position;

	if (!reserve(ring, 1, &position))
		return false;
	fill(ring, position, kind, value, time_ns);
	return true;
}

bool ring_begin(const struct ring_writer *ring, struct ring_body *body, uint8_t kind, uint64_t size,
		uint64_t time_ns)
{
	uint64_t position;

	*body = (struct ring_body){ .ring = ring };
	if (!reserve(ring, 1 + ring_body_cells(size), &position))
		return false;
	fill(ring, position, kind, (uint32_t)size, time_ns);
	body->position = position + 1;
	body->remaining = size;
	return true;
}

void ring_append(struct ring_body *body, const void *bytes, size_t size)
{
	const uint8_t *next = bytes;

	for (; size && body->remaining; size--) {
		uint32_t value;
		uint64_t data;

		body->bytes[body->filled++] = *next++;
		if (--body->remaining && body->filled < RING_BODY_BYTES)
			continue;
		memcpy(&value, body->bytes, sizeof(value));
		memcpy(&data, body->bytes + sizeof(value), sizeof(data));
		fill(body->ring, body->position++, RING_BODY_CELL, value, data);
		body->filled = 0;
	}
}
