/* The calls by which a program takes away something that the probe relies on. */
#include "probe/core/clock.h"
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/system_calls.h"
#include "probe/preload/wrap_exec.h"

#include <fcntl.h>
#include <linux/sched.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <unistd.h>

#define EXPECT(number, ...)                                                                        \
	system_call_expect(number, (const long[SYSTEM_CALL_ARGUMENTS]){ __VA_ARGS__ })

EXPORTED int mprotect(void *address, size_t size, int protection)
{
	EXPECT(SYS_mprotect, (long)address, (long)size, protection);
	return NEXT(mprotect)(address, size, protection);
}

EXPORTED int pkey_mprotect(void *address, size_t size, int protection, int key)
{
	__auto_type real = NEXT(pkey_mprotect);

	EXPECT(SYS_pkey_mprotect, (long)address, (long)size, protection, key);
	/* glibc before 2.27 has none, but a program that looks for it finds ours. */
	if (!real)
		return (int)NEXT(syscall)(SYS_pkey_mprotect, address, size, (long)protection,
					  (long)key);
	return real(address, size, protection, key);
}

EXPORTED void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	EXPECT(SYS_mmap, (long)address, (long)size, protection, flags);
	return NEXT(mmap)(address, size, protection, flags, fd, offset);
}

EXPORTED void *mmap64(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	EXPECT(SYS_mmap, (long)address, (long)size, protection, flags);
	return NEXT(mmap64)(address, size, protection, flags, fd, offset);
}

EXPORTED int madvise(void *address, size_t size, int advice)
{
	EXPECT(SYS_madvise, (long)address, (long)size, advice);
	return NEXT(madvise)(address, size, advice);
}

EXPORTED int mlockall(int flags)
{
	EXPECT(SYS_mlockall, flags);
	return NEXT(mlockall)(flags);
}

EXPORTED long ptrace(enum __ptrace_request request, ...)
{
	long a[SYSTEM_CALL_ARGUMENTS] = { request };
	va_list list;

	va_start(list, request);
	take_arguments(a + 1, 3, list);
	va_end(list);
	system_call_expect(SYS_ptrace, a);
	return NEXT(ptrace)(request, a[1], a[2], a[3]);
}

EXPORTED int unshare(int flags)
{
	EXPECT(SYS_unshare, flags);
	return NEXT(unshare)(flags);
}

#define FOLLOWED_SETNS(type, call)                                                                 \
	({                                                                                         \
		const bool may_move = system_call_may_move_clock(type);                            \
		const uint64_t origin_ns = may_move ? probe_clock_before_move() : 0;               \
		const __auto_type result = (call);                                                 \
                                                                                                   \
		if (may_move && !result)                                                           \
			probe_clock_after_move(origin_ns);                                         \
		result;                                                                            \
	})

EXPORTED int setns(int fd, int type)
{
	EXPECT(SYS_setns, fd, type);
	return FOLLOWED_SETNS(type, NEXT(setns)(fd, type));
}

EXPORTED int prctl(int option, ...)
{
	long a[PRCTL_ARGUMENTS] = { option };
	va_list list;

	va_start(list, option);
	take_arguments(a + 1, PRCTL_ARGUMENTS - 1, list);
	va_end(list);
	restrictions_expect(SYS_prctl, a);
	return NEXT(prctl)(option, a[1], a[2], a[3], a[4]);
}

EXPORTED void *mremap(void *address, size_t old_size, size_t new_size, int flags, ...)
{
	long a[SYSTEM_CALL_ARGUMENTS] = { (long)address, (long)old_size, (long)new_size, flags };
	va_list list;

	va_start(list, flags);
	take_arguments(a + 4, 1, list);
	va_end(list);
	system_call_expect(SYS_mremap, a);
	return NEXT(mremap)(address, old_size, new_size, flags, a[4]);
}

EXPORTED long syscall(long number, ...)
{
	long a[SYSTEM_CALL_ARGUMENTS];
	va_list list;

	va_start(list, number);
	take_arguments(a, SYSTEM_CALL_ARGUMENTS, list);
	va_end(list);
	if (number == SYS_execve)
		return exec_by_system_call(AT_FDCWD, (char *)a[0], (char **)a[1], (char **)a[2], 0);
	if (number == SYS_execveat)
		return exec_by_system_call((int)a[0], (char *)a[1], (char **)a[2], (char **)a[3],
					   (int)a[4]);
	if (number == SYS_setns)
		return FOLLOWED_SETNS((int)a[1], NEXT(syscall)(number, a[0], a[1]));
	system_call_expect(number, a);
	return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
