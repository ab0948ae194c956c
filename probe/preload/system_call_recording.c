#include "probe/preload/system_call_recording.h"

#include "probe/core/recorder_state.h"
#include "probe/core/restrictions.h"
#include "probe/core/symbols.h"
#include "probe/preload/own_calls.h"
#include "probe/preload/path_calls.h"
#include "probe/preload/sparse.h"
#include "probe/preload/system_calls.h"
#include "probe/preload/target.h"
#include "shm/ring_cells.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
	NUMBER_ROWS = 64,
	NUMBERS_IN_ROW = 8, /* a cache line */
	/* A copy of the stack costs more than the call, so later failures seldom get one. */
	EARLY_STACK_BYTES = 1 << 20,
	LATER_FAILURE_STRIDE = 64,
	/* This part of a ring is kept for returns, and for marks, launches and the like. */
	SPARED_PART = 8,
	DROPPED_CALL = SYSTEM_CALL_OTHER,
	BEING_WRITTEN = 1, /* no entry is that, since no token is 0 */
};

/*
 * The result overwrites a call's number or its first argument. So a call with a path leaves both
 * here for its return, under its token, and a dropped one leaves word of that. Only if a whole row
 * is taken does a call push another out, which then goes without its path.
 */
SPARSE long left_arguments[NUMBER_ROWS][NUMBERS_IN_ROW];
SPARSE uint64_t left_numbers[NUMBER_ROWS][NUMBERS_IN_ROW];

static uint32_t token_of(uint32_t ticket, const void *registers)
{
	return call_token(ticket & TICKET_PLACE, arch_stack_pointer(registers));
}

/* Acquire and release on the entry keep each argument between the taking and freeing of its slot.
 */
static void leave_number(uint32_t token, long number, long first_argument)
{
	uint64_t *row = left_numbers[token % NUMBER_ROWS];

	for (uint32_t turn = 0; turn <= NUMBERS_IN_ROW; turn++) {
		const bool is_full = turn == NUMBERS_IN_ROW;
		const uint32_t index = is_full ? token / NUMBER_ROWS % NUMBERS_IN_ROW : turn;
		uint64_t seen = __atomic_load_n(&row[index], __ATOMIC_RELAXED);

		if (seen == BEING_WRITTEN || (seen && !is_full) ||
		    !__atomic_compare_exchange_n(&row[index], &seen, BEING_WRITTEN, false,
						 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
			continue;
		__atomic_store_n(&left_arguments[token % NUMBER_ROWS][index], first_argument,
				 __ATOMIC_RELAXED);
		__atomic_store_n(&row[index], (uint64_t)token << 32 | (uint32_t)number,
				 __ATOMIC_RELEASE);
		return;
	}
}

/* The number that was left, or -1. The release fails if the argument may be another call's. */
static long take_number(uint32_t token, long *first_argument)
{
	uint64_t *row = left_numbers[token % NUMBER_ROWS];

#pragma GCC unroll NUMBERS_IN_ROW
	for (int index = 0; index < NUMBERS_IN_ROW; index++) {
		uint64_t entry = __atomic_load_n(&row[index], __ATOMIC_RELAXED);

		if (entry >> 32 != token)
			continue;
		*first_argument = __atomic_load_n(&left_arguments[token % NUMBER_ROWS][index],
						  __ATOMIC_RELAXED);
		return __atomic_compare_exchange_n(&row[index], &entry, 0, false, __ATOMIC_RELEASE,
						   __ATOMIC_RELAXED)
			       ? (long)(uint32_t)entry
			       : -1;
	}
	return -1;
}

_Static_assert(sizeof(struct event_system_call) == RING_BODY_BYTES &&
		       sizeof(struct event_return) == RING_BODY_BYTES,
	       "put relies on it");

/* Nearly always, the event goes straight to the process's own ring. */
__attribute__((always_inline)) static inline void put(enum ring_event_kind kind, const void *event,
						      const char *path, uint64_t time_ns)
{
	uint32_t words[RING_BODY_BYTES / sizeof(uint32_t)];
	uint64_t position;

	memcpy(words, event, sizeof(words));
	if (path || !recorder_is_attached() || recorder.process->vfork_children.count) {
		recorder_describe(kind, time_ns, (const uint32_t[]){ words[0], words[1], words[2] },
				  sizeof(words), (const char *[]){ path, NULL }, NULL);
	} else if (ring_reserve(&recorder.own_ring, 2, &position)) {
		ring_touch(&recorder.own_ring, position + 1);
		ring_fill(&recorder.own_ring, position, kind, sizeof(words), time_ns);
		ring_fill(&recorder.own_ring, position + 1, RING_BODY_CELL, words[0],
			  words[1] | (uint64_t)words[2] << 32);
	}
}

static inline bool is_ready(void)
{
	return recorder_is_attached() || recorder_is_ready();
}

/* The wrappers miss a function that the program has from dlsym. */
static void expect(uint32_t ticket, long number, const long *arguments)
{
	if (ticket & TICKET_AT_GATE)
		return;
	if (number == SYS_prctl || number == SYS_seccomp)
		restrictions_expect(number, arguments);
	/* This site has the place that hook_libc would take. */
	else if (number == SYS_mprotect && recorder_handover() &&
		 recorder_handover()->config.flags & POOL_RECORD_CALLS)
		system_call_expect(number, arguments);
}

static long read_call(uint32_t ticket, const void *registers, long *arguments)
{
	const long in_register = ticket & TICKET_AT_GATE
					 ? arch_read_gate_call(registers, arguments)
					 : arch_read_system_call(registers, arguments);

	if (ticket == TICKET_BEFORE_EXIT)
		return SYS_exit_group;
	return ticket & TICKET_AFTER_BARE_READ ? SYS_read : in_register;
}

/* Only the dynamic glibc is sure to have its record of the thread. */
static uint32_t thread_id(const struct site_table *table, long number)
{
	if (!table->has_own_calls)
		return arch_thread_id(number);
	return target_is_single_threaded() && !recorder.process->vfork_children.count
		       ? (uint32_t)recorder.process->vfork_children.parent_pid
		       : recorder_thread_id();
}

static void record_entry(const struct site_table *table, uint32_t ticket, const void *registers)
{
	long arguments[SYSTEM_CALL_ARGUMENTS];
	const long number = read_call(ticket, registers, arguments);
	const uint32_t token = token_of(ticket, registers);

	if (!table->has_own_calls)
		expect(ticket, number, arguments);
	/* An earlier call may never have returned. This one's arguments must not pass for its. */
	take_number(token, &(long){ 0 });
	if (number == SYS_exit || number == SYS_exit_group || !is_ready())
		return;
	if (ring_free_cells(&recorder.own_ring) < recorder.own_ring.capacity / SPARED_PART) {
		ring_count_dropped(&recorder.own_ring);
		leave_number(token, DROPPED_CALL, 0);
		return;
	}
	if (path_argument_of(number) >= 0)
		leave_number(token, number, arguments[0]);
	put(EVENT_SYSTEM_CALL,
	    &(struct event_system_call){
		    token, thread_id(table, number),
		    (unsigned long)number < SYSTEM_CALL_OTHER ? number : SYSTEM_CALL_OTHER,
		    (int32_t)arguments[0] },
	    NULL, recorder_read_clock());
}

/* The program may pass any pointer. Only some results prove that the kernel has read a path. */
static bool has_read_path(long number, long result, const long *from_path)
{
	if (call_reads_link(number)) {
		const int size = (int)from_path[2];

		/* The link's text may have taken the path's place. */
		if (size <= 0 || (uint64_t)(from_path[0] - from_path[1]) < (uint64_t)size)
			return false;
		if (result == -EINVAL)
			return true;
	}
	return result >= 0 || result == -ENOENT || result == -ENOTDIR || result == -EACCES ||
	       result == -EEXIST || result == -EISDIR || result == -ELOOP || result == -ENOEXEC ||
	       result == -ENOTEMPTY || result == -ENODATA || result == -EROFS || result == -ENXIO;
}

/* Only the main stack's end is known. Any other may end with its page. */
static void record_caller(const struct event_caller *caller, uint64_t most, uint64_t time_ns)
{
	static uint64_t failures, wanted_bytes;
	const uint64_t start = caller->stack_pointer;
	const uint64_t end = target_is_on_main_stack() && start < target_main_stack_top
				     ? target_main_stack_top
				     : page_ceiling(start);
	const uint64_t size = end - start < most ? end - start : most;
	struct ring_body body;

	/* Relaxed: these only ration the copies. */
	if ((__atomic_fetch_add(&wanted_bytes, most, __ATOMIC_RELAXED) >= EARLY_STACK_BYTES &&
	     __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED) % LATER_FAILURE_STRIDE) ||
	    recorder.process->vfork_children.count ||
	    !ring_begin(&recorder.own_ring, &body, EVENT_CALLER, sizeof(*caller) + size, time_ns))
		return;
	ring_append(&body, caller, sizeof(*caller));
	ring_append(&body, (const void *)start, size);
}

static void record_return(const struct site_table *table, uint32_t ticket, const void *registers,
			  uint64_t frame_pointer)
{
	long arguments[SYSTEM_CALL_ARGUMENTS];
	const long result = arch_read_result(registers, arguments);
	struct event_return event = { token_of(ticket, registers),
				      result == (int32_t)result ? (int32_t)result : INT32_MAX,
				      (int32_t)arguments[1] };
	const char *path = NULL;
	uint64_t time_ns;
	long number;

	/* The child did not make the call, and may not have told the recorder of itself yet. */
	if ((ticket & TICKET_AFTER_CLONE && !result) || !is_ready())
		return;
	time_ns = recorder_read_clock();
	number = take_number(event.token, &arguments[0]);
	if (number == DROPPED_CALL)
		return;
	if (number >= 0) {
		const int place = path_argument_of(number);

		if (has_read_path(number, result, arguments + place))
			path = (const char *)arguments[place];
		event.detail = place ? (int32_t)arguments[0] : AT_FDCWD;
	}
	if (path && result < 0 && result != -EINVAL)
		record_caller(&(struct event_caller){ table->bias + (ticket & TICKET_PLACE),
						      arch_stack_pointer(registers), frame_pointer,
						      event.token, arch_link_register(registers) },
			      !table->has_own_calls && table->bias == loader_state()->r_ldbase
				      ? LOADER_STACK_BYTES
				      : CALLER_STACK_BYTES,
			      time_ns);
	put(EVENT_RETURN, &event, path, time_ns);
}

static void follow(uint32_t ticket, void *registers)
{
	struct own_call call = { .place = ticket & TICKET_PLACE, .registers = registers };

	if (ticket & TICKET_AFTER_CALL) {
		own_calls_after(&call, arch_read_result(registers, call.arguments));
	} else {
		call.number = read_call(ticket, registers, call.arguments);
		own_calls_before(&call);
	}
}

void system_call_handle(const struct site_table *table, uint32_t ticket, void *registers,
			uint64_t frame_pointer)
{
	const bool is_after = ticket & TICKET_AFTER_CALL;

	if (table->has_own_calls && !is_after)
		follow(ticket, registers);
	if (table->is_for_system_calls && (!is_after || ticket & TICKET_AFTER_BARE_READ))
		record_entry(table, ticket, registers);
	/* A child must have a ring before it records anything. */
	if (table->has_own_calls && is_after)
		follow(ticket, registers);
	if (table->is_for_system_calls && is_after)
		record_return(table, ticket, registers, frame_pointer);
}
