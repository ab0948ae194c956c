/*
 * This runs on the program's stack, which may be a coroutine's of 256 bytes. So the usual paths are
 * leaves and sibling calls. The atomics are sequentially consistent.
 */
#include "probe/preload/entry.h"

#include "probe/core/recorder_state.h"
#include "probe/preload/direct_execs.h"
#include "probe/preload/restoring.h"
#include "probe/preload/system_calls.h"
#include "probe/preload/target.h"
#include "shm/ring_cells.h"

/*
 * Inlined, a function would add its frame to its caller's for the length of every call. So it does
 * if gcc drops a result that is always the same, since a sibling call then becomes a real one.
 */
#if __has_attribute(noipa)
#define APART __attribute__((noipa))
#else
#define APART __attribute__((noinline))
#endif

enum {
	/* A restore costs about as much as this many laps through a stub. */
	LAPS = 16,
	/* Threads take the tally's cache line from each other, which makes a lap dearer. */
	LAPS_WITH_THREADS = 2,
};

static _Atomic uint32_t resets;

/* False if another thread was first. */
static inline bool take_first_call(struct site_table *table, uint32_t index, bool is_restored)
{
	const uint8_t laps = target_is_single_threaded() ? LAPS : LAPS_WITH_THREADS;

	return atomic_compare_exchange_strong(
		&table_tally(table, index)->state, &(uint8_t){ TALLY_UNCALLED },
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

/* The vDSO takes 150 bytes of stack or more, which only the main thread's own is sure to have. */
static inline uint64_t read_clock(void)
{
	if (recorder.stopped)
		return 0;
	return probe_clock_read_with(
		target_is_on_main_stack() || sandbox_is_entered() ? probe_clock.read : NULL);
}

/*
 * The tally is taken last, since a signal handler may never return here. Threads that race all
 * record the call, and the collector keeps the earliest.
 */
APART static bool record_first_call(struct site_table *table, uint32_t index)
{
	const uint32_t resets_before = resets;

	put_call(table->first_function + index, read_clock());
	/* The collector forgets a call from before a reset, so the next one must come here. */
	if (take_first_call(table, index, false) && resets != resets_before)
		table_tally(table, index)->state = TALLY_UNCALLED;
	return false;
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
APART static bool find_own_ring(struct site_table *table, uint32_t index)
{
	const uint32_t function = table->first_function + index;
	struct vfork_child *child = NULL;

	if (recorder_is_ready() && !vfork_child_find(&child))
		return true;
	if (child && child->parent_waits && record_in_vfork_child(child, function))
		return false;
	if (take_first_call(table, index, false))
		recorder_put(EVENT_CALL, function);
	return false;
}

static bool restore_and_record(struct site_table *table, uint32_t index)
{
	const uint32_t resets_before = resets;
	const uint64_t time_ns = recorder_read_clock();
	/* Until the tally is taken, every thread comes here and none runs the displaced code. */
	const bool is_restored = restoring_faulting_site(table, index);

	if (take_first_call(table, index, is_restored))
		put_call(table->first_function + index,
			 resets == resets_before ? time_ns : recorder_read_clock());
	return is_restored;
}

APART static bool first_call(struct site_table *table, uint32_t ticket)
{
	const uint32_t index = ticket & ~TICKET_MAY_FAULT;

	if (!(recorder_is_attached() && !recorder.process->vfork_children.count) &&
	    !find_own_ring(table, index))
		return false;
	if (ticket & TICKET_MAY_FAULT && restoring_is_possible())
		return restoring_run(table, index, restore_and_record);
	return record_first_call(table, index);
}

static bool end_last_lap(struct site_table *table, uint32_t index, enum tally_state state)
{
	atomic_compare_exchange_strong(&table_tally(table, index)->state,
				       &(uint8_t){ TALLY_LAST_LAP }, (uint8_t)state);
	return false;
}

/* A reset holds restores back and waits for the lock, so it cannot come between these steps. */
static bool restore_hot(struct site_table *table, uint32_t index)
{
	const bool is_restored = !restoring_is_held_back() &&
				 table_tally(table, index)->state == TALLY_LAST_LAP &&
				 restoring_hot_site(table, index);

	return end_last_lap(table, index, is_restored ? TALLY_RESTORED : TALLY_PARKED);
}

APART static bool last_lap(struct site_table *table, uint32_t index)
{
	/* A vfork child that is killed would leave its parent the lock. The next lap will do. */
	if (recorder.process->vfork_children.count)
		return false;
	if (restoring_is_possible() && !restoring_is_held_back())
		return restoring_run(table, index, restore_hot);
	return end_last_lap(table, index, TALLY_PARKED);
}

APART static bool guard(const void *registers)
{
	long arguments[SYSTEM_CALL_ARGUMENTS];
	const long number = arch_read_system_call(registers, arguments);

	if (armed_needs_guard(number))
		system_call_expect(number, arguments);
	else if (number == SYS_execve)
		direct_exec_begin(arguments);
	return false;
}

bool entry_handle(struct site_table *table, uint32_t ticket, const void *registers)
{
	const uint32_t index = ticket & ~TICKET_MAY_FAULT;
	uint8_t state;

	if (ticket == TICKET_GUARD)
		return guard(registers);
	state = table_tally(table, index)->state;
	if (state == TALLY_UNCALLED)
		return first_call(table, ticket);
	if (state == TALLY_LAST_LAP)
		return last_lap(table, index);
	if (state > TALLY_LAST_LAP)
		atomic_compare_exchange_strong(&table_tally(table, index)->state, &state,
					       (uint8_t)(state - 1));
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

		if (*state == TALLY_UNCALLED)
			continue;
		/* Arming a site again is not safe: some thread or signal may be inside it. */
		if (*state == TALLY_RESTORED || table->sites[index].flags & SITE_IN_LOOP)
			recorder_put(EVENT_NOT_RESET, table->first_function + index);
		else
			*state = TALLY_UNCALLED;
	}
}
