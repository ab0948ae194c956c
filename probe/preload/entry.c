/*
 * This runs on the program's stack, which may be a coroutine's of 256 bytes. So the usual paths are
 * leaves and sibling calls. The atomics are sequentially consistent.
 */
#include "probe/preload/entry.h"

#include "probe/core/recorder_state.h"
#include "probe/preload/restoring.h"
#include "probe/preload/system_calls.h"
#include "probe/preload/target.h"
#include "shm/ring_cells.h"

#define APART __attribute__((noinline))

enum {
	/* A restore costs about as much as this many laps through a stub. */
	LAPS = 16,
	/* Threads take the tally's cache line from each other, which makes a lap dearer. */
	LAPS_WITH_THREADS = 2,
};

static _Atomic uint32_t resets;

static inline uint32_t index_of(uint32_t ticket)
{
	return ticket & ~TICKET_MAY_FAULT;
}

/* False if another thread was first. */
static inline bool take_first_call(struct site_table *table, uint32_t ticket, bool is_restored)
{
	const uint8_t laps = target_is_single_threaded() ? LAPS : LAPS_WITH_THREADS;

	return atomic_compare_exchange_strong(
		&table_tally(table, index_of(ticket))->state, &(uint8_t){ TALLY_UNCALLED },
		is_restored ? TALLY_RESTORED : (uint8_t)(TALLY_LAST_LAP + laps - 1));
}

APART static void put_call(uint32_t function, uint64_t time_ns)
{
	const struct ring_writer *ring = &recorder.own_ring;
	uint64_t position;

	if (target_is_single_threaded()) {
		if (ring_reserve(ring, 1, &position))
			ring_fill(ring, position, EVENT_CALL, function, time_ns);
	} else if (ring_reserve(ring, 2, &position)) {
		/* The second cell holds a struct event_thread_call. */
		ring_fill(ring, position, EVENT_THREAD_CALL, sizeof(struct event_thread_call),
			  time_ns);
		ring_fill(ring, position + 1, RING_BODY_CELL, function,
			  sandbox_is_entered() ? 0 : (uint64_t)SYS(SYS_gettid));
	}
}

/* The time is read first: once the tally is taken, other threads run on to later calls. */
APART static bool record_first_call(struct site_table *table, uint32_t ticket, bool is_restored)
{
	const uint32_t resets_before = resets;
	uint64_t time_ns = recorder_read_clock();

	if (!take_first_call(table, ticket, is_restored))
		return is_restored;
	/* The collector would forget a call from before the reset, and no other would follow. */
	if (resets != resets_before)
		time_ns = recorder_read_clock();
	put_call(table->first_function + index_of(ticket), time_ns);
	return is_restored;
}

/* Whether the child is done with this call. Past its list's end it takes its parent's tallies. */
static bool record_in_vfork_child(struct vfork_child *child, uint32_t function)
{
	for (uint32_t index = 0; index < child->call_count && index < MAX_VFORK_CALLS; index++)
		if (child->calls[index] == function)
			return true;
	if (child->call_count++ >= MAX_VFORK_CALLS)
		return false;
	child->calls[child->call_count - 1] = function;
	recorder_put(EVENT_CALL, function);
	return true;
}

/* After a raw fork, beside a vfork child, or outside a recording. False unless it is ours to
 * record. */
APART static bool find_own_ring(struct site_table *table, uint32_t ticket)
{
	const uint32_t function = table->first_function + index_of(ticket);
	struct vfork_child *child = NULL;

	if (recorder_is_ready() && !vfork_child_find(&child))
		return true;
	if (child && child->parent_waits && record_in_vfork_child(child, function))
		return false;
	if (take_first_call(table, ticket, false))
		recorder_put(EVENT_CALL, function);
	return false;
}

APART static bool first_call(struct site_table *table, uint32_t ticket)
{
	if (!(recorder_is_attached() && !recorder.process->vfork_children.count) &&
	    !find_own_ring(table, ticket))
		return false;
	return record_first_call(table, ticket,
				 ticket & TICKET_MAY_FAULT &&
					 restoring_before_first_call(table, index_of(ticket)));
}

APART static bool guard(const void *registers)
{
	long arguments[SYSTEM_CALL_ARGUMENTS];
	const long number = arch_read_system_call(registers, arguments);

	if (armed_needs_guard(number))
		system_call_expect(number, arguments);
	return false;
}

bool entry_handle(struct site_table *table, uint32_t ticket, const void *registers)
{
	_Atomic uint8_t *state;
	uint8_t seen;

	if (ticket == TICKET_GUARD)
		return guard(registers);
	state = &table_tally(table, index_of(ticket))->state;
	seen = *state;
	if (seen == TALLY_UNCALLED)
		return first_call(table, ticket);
	if (seen > TALLY_LAST_LAP)
		atomic_compare_exchange_strong(state, &seen, (uint8_t)(seen - 1));
	else if (seen == TALLY_LAST_LAP && !recorder.process->vfork_children.count)
		restoring_hot_function(table, index_of(ticket));
	return false;
}

void entry_begin_reset(void)
{
	resets++;
}

void entry_reset(struct site_table *table)
{
	for (uint32_t index = 0; index < table->function_count; index++) {
		_Atomic uint8_t *state = &table_tally(table, index)->state;

		/* Arming a site again is not safe: some thread or signal may be inside it. */
		if (*state == TALLY_RESTORED)
			recorder_put(EVENT_NOT_RESET, table->first_function + index);
		else if (*state != TALLY_UNCALLED)
			*state = TALLY_UNCALLED;
	}
}
