/* The two steps of writing an event. They are inline for regions, where each call would show. */
#pragma once

#include "shm/ring.h"

enum {
	RING_CELLS_AHEAD = 16,
};

static inline bool ring_reserve(const struct ring_writer *ring, uint64_t cells, uint64_t *position)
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

/* Relaxed: it is only an estimate, which ring_reserve checks. */
static inline uint64_t ring_free_cells(const struct ring_writer *ring)
{
	const uint64_t head = atomic_load_explicit(&ring->control->head, memory_order_relaxed);

	return ring->capacity + atomic_load_explicit(&ring->control->tail, memory_order_relaxed) -
	       head;
}

/* A read's fault also maps the next pages that the collector has made ready. A write's does not. */
static inline void ring_touch(const struct ring_writer *ring, uint64_t position)
{
	const volatile struct ring_cell *cells = (const struct ring_cell *)(ring->control + 1);

	(void)cells[position & (ring->capacity - 1)].tag;
}

static inline void ring_fill(const struct ring_writer *ring, uint64_t position, uint8_t kind,
			     uint32_t value, uint64_t data)
{
	struct ring_cell *cells = (struct ring_cell *)(ring->control + 1);
	struct ring_cell *cell = &cells[position & (ring->capacity - 1)];

	/* The next reservation would wait for these stores, if their line were not at hand. */
	__builtin_prefetch(cell + RING_CELLS_AHEAD, 1);
	/* Relaxed: the check covers both words, so a reader that sees only one rejects the cell. */
	__atomic_store_n(&cell->data, data, __ATOMIC_RELAXED);
	__atomic_store_n(&cell->tag, ring_tag(ring->salt, position, kind, value, data),
			 __ATOMIC_RELAXED);
}
