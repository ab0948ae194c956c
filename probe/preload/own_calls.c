#include "probe/preload/own_calls.h"

#include "probe/core/recorder_state.h"
#include "probe/preload/arch.h"
#include "probe/preload/mapped_modules.h"
#include "probe/preload/modules.h"
#include "probe/preload/own_clones.h"
#include "probe/preload/own_execs.h"
#include "probe/preload/reaping.h"
#include "probe/preload/scratch.h"
#include "probe/preload/sparse.h"
#include "probe/preload/system_calls.h"

enum {
	ROWS = 64,
	CALLS_IN_ROW = 16,
};

/* A followed call that is under way. Only its own thread looks for it, or that one's child. */
struct pending_call {
	int32_t number;
	union {
		struct own_clone clone;
		struct scratch *exec;
		uint64_t clock_origin_ns;
	};
};

/* Relaxed: a token only reserves its entry. They lie apart, so that a search reads one line. */
SPARSE uint32_t pending_tokens[ROWS][CALLS_IN_ROW];
SPARSE struct pending_call pending_calls[ROWS][CALLS_IN_ROW];

/* Finds the entry with `from` in the token's row, and gives it `to`. NULL if there is none. */
static struct pending_call *exchange(uint32_t token, uint32_t from, uint32_t to)
{
	uint32_t *row = pending_tokens[token % ROWS];

	for (int index = 0; index < CALLS_IN_ROW; index++)
		if (__atomic_load_n(&row[index], __ATOMIC_RELAXED) == from &&
		    __atomic_compare_exchange_n(&row[index], &(uint32_t){ from }, to, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return &pending_calls[token % ROWS][index];
	return NULL;
}

bool own_calls_prepare(void)
{
	return scratch_reserve();
}

static bool needs_return(const struct own_call *call)
{
	if (call->number == SYS_mmap)
		return mapped_modules_may_load(call->arguments);
	if (call->number == SYS_setns)
		return system_call_may_move_clock((int)call->arguments[1]);
	return armed_is_followed(call->number);
}

/* False if there is nothing to do at its return. */
static bool begin(const struct own_call *call, struct pending_call *pending)
{
	pending->number = (int32_t)call->number;
	if (armed_is_clone(call->number))
		return own_clone_begin(call, &pending->clone);
	if (armed_is_exec(call->number))
		return (pending->exec = own_exec_begin(call));
	if (call->number == SYS_setns)
		pending->clock_origin_ns = probe_clock_before_move();
	return true;
}

void own_calls_before(const struct own_call *call)
{
	const uint32_t token = call_token(call->place, arch_stack_pointer(call->registers));
	struct pending_call *pending;

	/* An earlier call from here may never have returned, as a vfork child's exec does not. */
	exchange(token, token, 0);
	if (call->number == SYS_munmap)
		modules_drop_libraries((uint64_t)call->arguments[0], (uint64_t)call->arguments[1]);
	system_call_expect(call->number, call->arguments);
	if (call->number == SYS_exit_group) {
		modules_check_code();
		recorder_exit((int)call->arguments[0]);
	}
	if (!needs_return(call))
		return;
	pending = exchange(token, 0, token);
	if (!pending)
		recorder_note(NOTE_OWN_CALLS_UNSEEN, 1);
	else if (!begin(call, pending))
		exchange(token, token, 0);
	else if (armed_is_exec(call->number))
		own_clone_leave_token(token);
}

static void end(const struct own_call *call, const struct pending_call *pending, long result)
{
	const long *arguments = call->arguments;

	switch (pending->number) {
	case SYS_execve:
	case SYS_execveat:
		own_clone_leave_token(0);
		own_exec_fail(call, pending->exec);
		break;
	case SYS_wait4:
		if (result > 0 && arguments[1])
			reaping_record((int)result, *(const int *)arguments[1], (int)arguments[2],
				       (const struct rusage *)arguments[3]);
		break;
	case SYS_waitid:
		if (!result)
			reaping_record_info((const siginfo_t *)arguments[2], (int)arguments[3]);
		break;
	case SYS_setns:
		if (!result)
			probe_clock_after_move(pending->clock_origin_ns);
		break;
	case SYS_mmap:
		if (result > 0)
			mapped_modules_see((uint64_t)result, (int)arguments[4],
					   (uint64_t)arguments[5]);
		break;
	default: {
		const uint32_t of_exec = own_clone_end(&pending->clone, result);

		if (of_exec)
			exchange(of_exec, of_exec, 0);
	}
	}
}

void own_calls_after(const struct own_call *call, long result)
{
	const uint32_t token = call_token(call->place, arch_stack_pointer(call->registers));
	const struct pending_call *pending;

	/* A vfork child may have its parent's token, and must leave the entry to it. */
	if (!result && own_clone_enter_child(token))
		return;
	pending = exchange(token, token, token);
	if (pending) {
		end(call, pending, result);
		exchange(token, token, 0);
	}
}
