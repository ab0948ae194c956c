#include "probe/preload/system_calls.h"

#include "probe/core/recorder.h"
#include "probe/preload/own_code.h"
#include "probe/preload/target.h"

#include <linux/sched.h>
#include <sys/mman.h>

static void note_namespaces(long flags)
{
	if (flags & CLONE_NEWNET)
		recorder_note(NOTE_OTHER_NETWORK, 1);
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
		/* Its flags lie behind a pointer, which may be a bad one. */
		target_expect_thread();
		break;
	case SYS_unshare:
		note_namespaces(arguments[0]);
		break;
	case SYS_setns:
		note_namespaces((int)arguments[1] ?: CLONE_NEWNET);
		break;
	default:
		restrictions_expect(number, arguments);
	}
}
