/* Writes well-formed events to its own ring that a probe writes rarely or never. */
#include "shm/events.h"
#include "shm/pool.h"
#include "shm/ring.h"
#include "steps.h"

#include <time.h>
#include <unistd.h>

static struct ring_writer find_own_ring(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	struct ring_control *control = NULL;
	char line[8192], *rest;

	while (fgets(line, sizeof(line), maps)) {
		const uint64_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);

		if (strstr(line, "memfd:onset") &&
		    end - start >= POOL_RING_CELLS * sizeof(struct ring_cell))
			control = (struct ring_control *)start;
	}
	fclose(maps);
	CHECK(control);
	return (struct ring_writer){ .control = control,
				     .capacity = POOL_RING_CELLS,
				     .salt = control->guard };
}

static uint64_t now_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* A call of a function that does not exist, and a mark at a time that cannot be. */
static void nonsense(char **arguments)
{
	const struct ring_writer ring = find_own_ring();
	struct ring_body body;

	CHECK(ring_put(&ring, EVENT_CALL, UINT32_MAX, now_ns()));
	CHECK(ring_begin(&ring, &body, EVENT_MARK, sizeof("never"), UINT64_MAX));
	ring_append(&body, "never", sizeof("never"));
}

STEP(first)
STEP(second)

/* As when a thread reads the clock, and another overtakes it on the way to the ring. */
static void overtaken(char **arguments)
{
	const struct ring_writer ring = find_own_ring();
	const struct ring_cell *cells = (const struct ring_cell *)(ring.control + 1);
	uint64_t early_ns;

	/* Makes the first call of ring_put, so that it does not come between the others. */
	CHECK(ring_put(&ring, EVENT_EXEC_FAILED, 0, now_ns()));
	early_ns = now_ns();
	step_second();
	step_first();
	CHECK(ring_put(&ring, EVENT_CALL, (uint32_t)(cells[ring.control->head - 1].tag >> 32),
		       early_ns));
}

STEP(third)

/* Makes the first calls of the three steps, and gives the numbers of their functions. */
static void call_steps(const struct ring_writer *ring, uint32_t numbers[3])
{
	const struct ring_cell *cells = (const struct ring_cell *)(ring->control + 1);

	step_first();
	step_second();
	step_third();
	for (int index = 0; index < 3; index++)
		numbers[index] = (uint32_t)(cells[ring->control->head - 3 + index].tag >> 32);
}

/* Calls by some thread, by one that the probe could not ask for, and by the main one. */
static void threaded(char **arguments)
{
	const struct ring_writer ring = find_own_ring();
	const uint32_t threads[] = { 77, 0, (uint32_t)getpid() };
	struct ring_body body;
	uint32_t numbers[3];

	call_steps(&ring, numbers);
	CHECK(ring_put(&ring, EVENT_RESET, 0, now_ns()));
	for (int index = 0; index < 3; index++) {
		const struct event_thread_call call = { numbers[index], threads[index] };

		CHECK(ring_begin(&ring, &body, EVENT_THREAD_CALL, sizeof(call), now_ns()));
		ring_append(&body, &call, sizeof(call));
	}
}

/* Two resets, of which the first misses one function and the second two. */
static void missed(char **arguments)
{
	const struct ring_writer ring = find_own_ring();
	uint32_t numbers[3];

	call_steps(&ring, numbers);
	for (int reset = 0; reset < 2; reset++) {
		CHECK(ring_put(&ring, EVENT_RESET, 0, now_ns()));
		for (int index = 0; index <= reset; index++)
			CHECK(ring_put(&ring, EVENT_NOT_RESET, numbers[index], now_ns()));
	}
	CHECK(ring_put(&ring, EVENT_CALL, numbers[2], now_ns()));
}

SCENARIOS(SCENARIO(nonsense), SCENARIO(overtaken), SCENARIO(threaded), SCENARIO(missed))
