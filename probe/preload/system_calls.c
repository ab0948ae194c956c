#include "probe/preload/system_calls.h"

#include "probe/core/following.h"
#include "probe/core/readable.h"
#include "probe/core/recorder.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/launching.h"
#include "probe/preload/own_code.h"
#include "probe/preload/target.h"

#include <errno.h>
#include <linux/sched.h>
#include <sys/mman.h>
#include <sys/ptrace.h>

static void note_namespaces(long flags)
{
	if (flags & CLONE_NEWNET && !follow_from_now(FOLLOW_OTHER_NETWORK))
		recorder_note(NOTE_OTHER_NETWORK, 1);
}

static void expect_clone3(const struct clone_args *request)
{
	target_expect_thread();
	if (!recorder_is_restricted() && memory_is_readable(request, sizeof(request->flags)))
		note_namespaces((long)request->flags);
}

/* The ring alone is as large as the usual limit on locked memory. */
static void make_way_for_locking(long flags)
{
	if (recorder_is_ready() && !sandbox_is_entered() && target_is_single_threaded() &&
	    SYS(SYS_mlockall, flags) == -ENOMEM) {
		follow_from_now(0);
		recorder_note(NOTE_RING_GIVEN_BACK, 1);
		recorder_give_back_ring();
	}
}

/* A type of 0 allows any namespace. */
bool system_call_may_move_clock(int namespace_type)
{
	return (!namespace_type || namespace_type & CLONE_NEWTIME) && recorder_is_ready();
}

void system_call_expect(long number, const long *arguments)
{
	const uint64_t address = (uint64_t)arguments[0], size = (uint64_t)arguments[1];

	switch (number) {
	case SYS_mprotect:
	case SYS_pkey_mprotect:
		own_code_expect_protection(number, arguments);
		break;
	case SYS_mmap:
		if (arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE))
			own_code_expect_replacement(address, size);
		break;
	case SYS_munmap:
		own_code_expect_replacement(address, size);
		break;
	case SYS_mremap:
		if (arguments[3] & MREMAP_FIXED)
			own_code_expect_replacement((uint64_t)arguments[4], (uint64_t)arguments[2]);
		break;
	case SYS_madvise:
		if ((int)arguments[2] == MADV_DONTNEED)
			own_code_expect_discard(address, size);
		break;
	case SYS_clone:
		if ((arguments[0] & (CLONE_VM | CLONE_VFORK)) == CLONE_VM)
			target_expect_thread();
		note_namespaces(arguments[0]);
		break;
	case SYS_clone3:
		expect_clone3((const struct clone_args *)address);
		break;
	case SYS_unshare:
		note_namespaces(arguments[0]);
		break;
	case SYS_setns:
		note_namespaces((int)arguments[1] ?: CLONE_NEWNET);
		break;
	case SYS_mlockall:
		make_way_for_locking(arguments[0]);
		break;
	case SYS_ptrace:
		if (arguments[0] == PTRACE_ATTACH || arguments[0] == PTRACE_SEIZE)
			launching_expect_tracer((int)arguments[1]);
		break;
	default:
		restrictions_expect(number, arguments);
	}
}
