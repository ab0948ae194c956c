#include "probe/preload/system_call_recording.h"

#include "probe/core/recorder_state.h"
#include "probe/core/restrictions.h"
#include "probe/preload/sparse.h"
#include "probe/preload/system_calls.h"
#include "probe/preload/target.h"

#include <errno.h>
#include <fcntl.h>

enum {
	PATH_CALL_SLOTS = 512,
	/* A copy of the stack costs more than the call, so later failures seldom get one. */
	EARLY_FAILURES = 1024,
	LATER_FAILURE_STRIDE = 64,
};

/*
 * The result overwrites a call's number, so a call with a path leaves that here for its return:
 * its token, the low bits of its place, and its number. Relaxed, as each is one word that only its
 * writer looks for. If another thread's call takes the slot, this one goes without its path.
 */
SPARSE uint64_t path_calls[PATH_CALL_SLOTS];

/* No two calls that are under way have one stack pointer. */
static uint32_t token_of(const void *registers)
{
	return (uint32_t)((uint64_t)registers * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static uint64_t slot_key(uint32_t token, uint32_t ticket)
{
	return (uint64_t)token << 16 | (uint16_t)ticket;
}

static void record_entry(uint32_t ticket, const void *registers)
{
	long arguments[SYSTEM_CALL_ARGUMENTS];
	const long in_register = ticket & TICKET_AT_GATE
					 ? arch_read_gate_call(registers, arguments)
					 : arch_read_system_call(registers, arguments);
	const long number = ticket & TICKET_AFTER_BARE_READ ? SYS_read : in_register;
	struct event_system_call event = { .token = token_of(registers),
					   .first_argument = (int32_t)arguments[0] };

	/* This site has the place that hook_mprotect would take. */
	if (number == SYS_mprotect && !(ticket & TICKET_AT_GATE) && recorder_handover() &&
	    recorder_handover()->config.flags & POOL_RECORD_CALLS)
		system_call_expect(number, arguments);
	if (number == SYS_exit || number == SYS_exit_group || !recorder_is_ready())
		return;
	event.number = (unsigned long)number < SYSTEM_CALL_OTHER ? number : SYSTEM_CALL_OTHER;
	event.thread = arch_thread_id(number);
	if (arch_path_argument(number) >= 0)
		__atomic_store_n(&path_calls[event.token % PATH_CALL_SLOTS],
				 slot_key(event.token, ticket) << 16 | (uint16_t)number,
				 __ATOMIC_RELAXED);
	recorder_describe(EVENT_SYSTEM_CALL, recorder_read_clock(), &event, sizeof(event), NULL,
			  NULL);
}

/* -1 unless this is the return of a call with a path. */
static long take_path_call(uint32_t token, uint32_t ticket)
{
	uint64_t *slot = &path_calls[token % PATH_CALL_SLOTS];
	const uint64_t seen = __atomic_load_n(slot, __ATOMIC_RELAXED);

	if (seen >> 16 != slot_key(token, ticket))
		return -1;
	__atomic_store_n(slot, 0, __ATOMIC_RELAXED);
	return (uint16_t)seen;
}

/* The program may pass any pointer. Only some results prove that the kernel has read a path. */
static bool has_read_path(long number, long result, const long *from_path)
{
	if (arch_reads_link(number)) {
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
static void record_caller(const struct event_caller *caller, uint64_t time_ns)
{
	static uint32_t failures;
	/* Relaxed: it only rations the copies. */
	const uint32_t earlier = __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED);
	const uint64_t start = caller->stack_pointer;
	const uint64_t end = target_is_on_main_stack() && start < target_main_stack_top
				     ? target_main_stack_top
				     : page_ceiling(start);
	const uint64_t size = end - start < CALLER_STACK_BYTES ? end - start : CALLER_STACK_BYTES;
	struct ring_body body;

	if ((earlier >= EARLY_FAILURES && earlier % LATER_FAILURE_STRIDE) ||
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
	struct event_return event = { token_of(registers),
				      result == (int32_t)result ? (int32_t)result : INT32_MAX,
				      (int32_t)arguments[1] };
	const char *path = NULL;
	uint64_t time_ns;
	long number;

	/* The child did not make the call, and may not have told the recorder of itself yet. */
	if ((ticket & TICKET_AFTER_CLONE && !result) || !recorder_is_ready())
		return;
	time_ns = recorder_read_clock();
	number = take_path_call(event.token, ticket);
	if (number >= 0) {
		const int place = arch_path_argument(number);

		if (has_read_path(number, result, arguments + place))
			path = (const char *)arguments[place];
		event.detail = place ? (int32_t)arguments[0] : AT_FDCWD;
	}
	if (path && result < 0 && result != -EINVAL)
		record_caller(&(struct event_caller){ table->bias + (ticket & TICKET_PLACE),
						      arch_stack_pointer(registers), frame_pointer,
						      event.token },
			      time_ns);
	recorder_describe(EVENT_RETURN, time_ns, &event, sizeof(event),
			  (const char *[]){ path, NULL }, NULL);
}

void system_call_handle(const struct site_table *table, uint32_t ticket, const void *registers,
			uint64_t frame_pointer)
{
	if (!(ticket & TICKET_AFTER_CALL) || ticket & TICKET_AFTER_BARE_READ)
		record_entry(ticket, registers);
	if (ticket & TICKET_AFTER_CALL)
		record_return(table, ticket, registers, frame_pointer);
}
