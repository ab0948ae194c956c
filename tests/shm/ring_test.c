#include "collector/rings/ring_reader.h"
#include "formats/base/containers.h"
#include "tests/fuzz/exercises.h"
#include "tests/support/seeded.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <sched.h>

enum {
	CELLS = 64,
	SALT = 99,
	PLAIN = 1,
	WRITERS = 4,
	EVENTS_EACH = 50000,
};

static struct {
	struct ring_control control;
	struct ring_cell cells[CELLS];
} memory;

static struct ring_writer ring;
static struct ring_cursor cursor;
static struct ring_event *seen;

static void start_ring(uint64_t salt)
{
	memset(&memory.control, 0, sizeof(memory.control));
	ring_writer_init(&ring, &memory, CELLS, salt);
	cursor =
		(struct ring_cursor){ .control = &memory.control, .capacity = CELLS, .salt = salt };
	array_clear(seen);
}

static void set_up(void)
{
	start_ring(SALT);
}

TestSuite(shm_ring, .init = set_up, .timeout = 60);

/* The byte at each place of a body follows from the event's time. */
static bool put_body(uint32_t size, uint64_t time_ns, uint32_t written)
{
	struct ring_body body;

	if (!ring_begin(&ring, &body, RING_HAS_BODY, size, time_ns))
		return false;
	for (uint32_t index = 0; index < written; index++)
		ring_append(&body, &(uint8_t){ (uint8_t)(time_ns + index) }, 1);
	return true;
}

static void keep_event(void *context, const struct ring_event *event)
{
	(void)context;
	for (uint32_t index = 0; event->kind & RING_HAS_BODY && index < event->value; index++)
		if (event->body[index] != (uint8_t)(event->time_ns + index))
			cr_assert_fail("a body was garbled");
	arrput(seen, *event);
}

static void drain(bool final)
{
	const uint64_t count = ring_cursor_pending(&cursor);
	struct ring_cell copy[CELLS];

	for (uint64_t index = 0; index < count; index++)
		copy[index] = memory.cells[(cursor.position + index) % CELLS];
	ring_cursor_advance(&cursor, copy, count, final, keep_event, NULL);
}

Test(shm_ring, bodies_of_every_size_survive_many_laps)
{
	for (uint32_t size = 0; size < 200; size++) {
		cr_assert(put_body(size, size, size));
		drain(false);
		cr_assert_eq(arrlenu(seen), size + 1);
		cr_assert_eq(arrlast(seen).value, size);
	}
	cr_expect_eq(ring_cursor_lost(&cursor), 0);
}

Test(shm_ring, a_full_ring_keeps_its_start_and_counts_the_rest)
{
	for (uint32_t index = 0; index < CELLS + 10; index++)
		cr_assert_eq(ring_put(&ring, PLAIN, index, 0), index < CELLS);
	drain(true);
	cr_assert_eq(arrlen(seen), CELLS);
	cr_expect_eq(seen[0].value, 0);
	cr_expect_eq(ring_cursor_lost(&cursor), 10);
}

Test(shm_ring, an_event_larger_than_the_ring_is_counted)
{
	cr_expect_not(put_body(CELLS * RING_BODY_BYTES, 0, 0));
	cr_expect_eq(ring_cursor_lost(&cursor), 1);
}

Test(shm_ring, a_writer_that_dies_mid_event_costs_only_that_event)
{
	ring_put(&ring, PLAIN, 1, 0);
	put_body(100, 0, 30);
	memory.control.head++; /* reserved, and never written */
	ring_put(&ring, PLAIN, 2, 0);
	drain(false);
	cr_assert_eq(arrlen(seen), 1, "the writer might still finish");
	drain(true);
	cr_assert_eq(arrlen(seen), 2);
	cr_expect_eq(seen[1].value, 2);
	cr_expect_eq(ring_cursor_lost(&cursor), 2);
}

Test(shm_ring, an_unfinished_event_is_given_up_after_a_second_or_half_a_ring)
{
	for (int has_waited = 0; has_waited < 2; has_waited++) {
		start_ring(SALT + (uint64_t)has_waited);
		put_body(100, 0, 30);
		ring_put(&ring, PLAIN, 1, 0);
		for (uint64_t now_ns = 0; now_ns < 3; now_ns++) {
			drain(false);
			ring_cursor_note_stall(&cursor, memory.control.head, now_ns);
		}
		cr_assert_eq(arrlen(seen), 0, "the writer might still finish");
		while (!has_waited && memory.control.head <= CELLS / 2)
			ring_put(&ring, PLAIN, 2, 0);
		ring_cursor_note_stall(&cursor, memory.control.head, has_waited ? 1000000000 : 3);
		drain(false);
		cr_expect_eq(cursor.position, memory.control.head);
		cr_expect_eq(ring_cursor_lost(&cursor), 1);
	}
}

Test(shm_ring, an_earlier_owner_s_events_do_not_come_back)
{
	ring_put(&ring, PLAIN, 1, 0);
	start_ring(SALT + 1);
	memory.control.head++;
	drain(true);
	cr_expect_eq(arrlen(seen), 0);
}

Test(shm_ring, a_scribble_is_never_silent_and_invents_nothing)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		const uint64_t count = 1 + seeded_below(&seed, CELLS);
		uint8_t *bytes = (uint8_t *)memory.cells;

		start_ring(SALT + (uint64_t)round);
		for (uint32_t index = 0; index < count; index++)
			ring_put(&ring, PLAIN, index, index);
		bytes[seeded_below(&seed, count * sizeof(struct ring_cell))] ^=
			(uint8_t)(1 + seeded_below(&seed, 255));
		drain(true);
		if (arrlenu(seen) != count - 1 || ring_cursor_lost(&cursor) != 1)
			cr_assert_fail("round %d", round);
	}
}

Test(shm_ring, an_overwritten_control_marks_the_ring_damaged)
{
	ring_put(&ring, PLAIN, 1, 0);
	memset(&memory.control, 0, sizeof(memory.control));
	drain(true);
	cr_expect(cursor.damaged);
	cr_expect_eq(arrlen(seen), 1);
	cr_expect_gt(ring_cursor_lost(&cursor), 0);
}

static _Atomic int writers_done;

static void *write_events(void *writer)
{
	for (uint32_t index = 0; index < EVENTS_EACH; index++)
		if (!ring_put(&ring, PLAIN, (uint32_t)(uintptr_t)writer, index))
			sched_yield();
	writers_done++;
	return NULL;
}

Test(shm_ring, every_event_of_racing_writers_arrives_in_order_or_is_counted)
{
	uint64_t next[WRITERS] = { 0 };
	pthread_t threads[WRITERS];

	for (uintptr_t index = 0; index < WRITERS; index++)
		pthread_create(&threads[index], NULL, write_events, (void *)index);
	for (; writers_done < WRITERS; sched_yield())
		drain(false);
	for (int index = 0; index < WRITERS; index++)
		pthread_join(threads[index], NULL);
	drain(true);
	cr_expect_not(cursor.damaged);
	cr_expect_eq(arrlenu(seen) + ring_cursor_lost(&cursor), (uint64_t)WRITERS * EVENTS_EACH);
	array_each(event, seen) {
		if (event->value >= WRITERS || event->time_ns < next[event->value])
			cr_assert_fail("an event was invented or repeated");
		next[event->value] = event->time_ns + 1;
	}
}

Test(shm_ring, random_events_never_upset_the_collector)
{
	uint64_t seed = 2;
	int intact = 0;

	for (int round = 0; round < 2000; round++) {
		uint8_t script[600];

		/* Mostly small numbers, so that real kinds and sizes come up. */
		for (size_t index = 0; index < sizeof(script); index++)
			script[index] = (uint8_t)(seeded_next(&seed) & (round % 2 ? 0x87 : 0x9f));
		intact += exercise_ring(script, sizeof(script));
	}
	cr_expect(intact > 0 && intact < 2000, "both kinds of ring must come up: %d", intact);
}
