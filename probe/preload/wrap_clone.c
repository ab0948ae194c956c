/* Wraps fork, vfork and clone, so that a vfork child does not use up its parent's first calls. */
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/system_calls.h"

#include <sched.h>
#include <stdarg.h>
#include <unistd.h>

/* Where a vfork child and its parent go on. It is small, so that the probe's data is one page. */
struct continuation {
	union {
		struct {
			uint64_t return_address, saved_register; /* of vfork's caller */
		};
		struct {
			int (*function)(void *); /* what clone was asked to run */
			void *argument;
		};
	};
};

/* Apart from the list of vfork children, since they must outlast a vfork that is run as a fork. */
static struct continuation continuations[MAX_VFORK_CHILDREN];

/*
 * vfork returns twice on one stack, and the child overwrites whatever lies below its caller's
 * frame. So its wrapper can keep nothing there, and is in assembly: probe/ARCH/vfork.S. That calls
 * vfork_prepare, parks the return address and a callee-saved register in the continuation, and
 * holds the continuation's address in that register, of which each side gets its own copy. After
 * the real vfork it takes the two back, and jumps to vfork_finish.
 */
_Static_assert(offsetof(struct continuation, return_address) == 0, "vfork.S relies on it");
_Static_assert(offsetof(struct continuation, saved_register) == 8, "vfork.S relies on it");

/* Small enough to be returned in two registers. */
struct vfork_plan {
	struct continuation *continuation;
	pid_t (*real_vfork)(void);
};

/* Called by vfork.S. */
struct vfork_plan vfork_prepare(void);
pid_t vfork_finish(const struct continuation *continuation, pid_t pid);

/* The child announces itself, but the recording may end before it gets that far. */
EXPORTED pid_t fork(void)
{
	const uint64_t time_ns = recorder_is_ready() ? recorder_now() : 0;
	const pid_t child = NEXT(fork)();

	if (child > 0)
		recorder_put_at(EVENT_FORKED, (uint32_t)child, time_ns);
	else if (!child && recorder_handover())
		handover_count_fork(recorder_handover());
	return child;
}

static struct vfork_child *child_of(const struct continuation *continuation)
{
	return vfork_child_at((size_t)(continuation - continuations));
}

/* NULL if there is no recording or no room. */
static struct continuation *expect_child(bool parent_waits)
{
	struct vfork_child *child = vfork_child_expect(parent_waits);

	return child ? &continuations[vfork_child_index(child)] : NULL;
}

struct vfork_plan vfork_prepare(void)
{
	return (struct vfork_plan){ expect_child(true), NEXT(vfork) };
}

pid_t vfork_finish(const struct continuation *continuation, pid_t pid)
{
	if (pid)
		vfork_child_forget(child_of(continuation));
	else
		vfork_child_enter(child_of(continuation));
	return pid;
}

static int start_vfork_child(void *argument)
{
	const struct continuation *continuation = argument;

	vfork_child_enter(child_of(continuation));
	return continuation->function(continuation->argument);
}

EXPORTED int clone(int (*function)(void *), void *stack, int flags, void *argument, ...)
{
	const bool shares_memory = function && (flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM;
	struct continuation *continuation =
		shares_memory ? expect_child(flags & CLONE_VFORK) : NULL;
	void *parent_tid, *tls, *child_tid;
	va_list rest;
	int pid;

	va_start(rest, argument);
	parent_tid = va_arg(rest, void *);
	tls = va_arg(rest, void *);
	child_tid = va_arg(rest, void *);
	va_end(rest);
	system_call_expect(SYS_clone, (const long[SYSTEM_CALL_ARGUMENTS]){ flags });
	if (!continuation)
		return NEXT(clone)(function, stack, flags, argument, parent_tid, tls, child_tid);
	continuation->function = function;
	continuation->argument = argument;
	pid = NEXT(clone)(start_vfork_child, stack, flags, continuation, parent_tid, tls,
			  child_tid);
	/* Without CLONE_VFORK nothing tells when the child has gone, so it stays listed. */
	if (pid < 0 || flags & CLONE_VFORK)
		vfork_child_forget(child_of(continuation));
	return pid;
}
