/* The calls by which a program takes away something that the probe relies on. */
#include "probe/modules.h"
#include "probe/recorder.h"
#include "probe/symbols.h"

#include <linux/seccomp.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
	SYSTEM_CALL_ARGUMENTS = 6
};

/*
 * Text that becomes read-only could not be restored at its first call, and text that becomes
 * writable is about to be read or patched. Either way the program gets its own bytes back.
 */
static void before_protect(uint64_t address, uint64_t size)
{
	modules_disarm(address, address + page_ceiling(size));
}

/* The vDSO reads the time-stamp counter, which would now raise SIGSEGV. */
static void before_losing_clock(void)
{
	recorder_note(NOTE_CLOCK_FORBIDDEN, 1);
	recorder_stop();
}

static void before_prctl(const long *arguments)
{
	const int option = (int)arguments[0];

	if (option == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_FILTER && arguments[2])
		recorder_enter_sandbox();
	else if ((option == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_STRICT) ||
		 (option == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV))
		before_losing_clock();
}

static void before_seccomp(const long *arguments)
{
	const unsigned operation = (unsigned)arguments[0], flags = (unsigned)arguments[1];

	/* libseccomp finds out what the kernel has through calls that it knows to be invalid. */
	if (operation == SECCOMP_SET_MODE_FILTER && arguments[2])
		recorder_enter_sandbox();
	else if (operation == SECCOMP_SET_MODE_STRICT && !flags)
		before_losing_clock();
}

EXPORTED int mprotect(void *address, size_t size, int protection)
{
	before_protect((uint64_t)address, size);
	return NEXT(mprotect)(address, size, protection);
}

EXPORTED int pkey_mprotect(void *address, size_t size, int protection, int key)
{
	before_protect((uint64_t)address, size);
	return NEXT(pkey_mprotect)(address, size, protection, key);
}

/* Like the C library, these two pass on every argument register, set or not. */
static void take_arguments(long *arguments, int count, va_list list)
{
	for (int index = 0; index < count; index++)
		arguments[index] = va_arg(list, long);
}

EXPORTED int prctl(int option, ...)
{
	long a[5] = { option };
	va_list list;

	va_start(list, option);
	take_arguments(a + 1, 4, list);
	va_end(list);
	before_prctl(a);
	return NEXT(prctl)(option, a[1], a[2], a[3], a[4]);
}

EXPORTED long syscall(long number, ...)
{
	long a[SYSTEM_CALL_ARGUMENTS];
	va_list list;

	va_start(list, number);
	take_arguments(a, SYSTEM_CALL_ARGUMENTS, list);
	va_end(list);
	if (number == SYS_mprotect || number == SYS_pkey_mprotect)
		before_protect((uint64_t)a[0], (uint64_t)a[1]);
	else if (number == SYS_prctl)
		before_prctl(a);
	else if (number == SYS_seccomp)
		before_seccomp(a);
	return NEXT(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}
