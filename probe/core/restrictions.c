#include "probe/core/restrictions.h"

#include "probe/core/filters.h"
#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/core/vfork_children.h"

#include <linux/seccomp.h>
#include <sys/prctl.h>

/* The vDSO reads the time-stamp counter, which would now raise SIGSEGV. */
static void before_losing_clock(void)
{
	recorder_note(NOTE_CLOCK_FORBIDDEN, 1);
	recorder_stop();
}

static void before_filter(long filter)
{
	const enum filter_effect effect =
		recorder_is_ready() && !recorder_is_restricted()
			? filter_find_effect((const struct sock_fprog *)filter)
			: FILTER_FORBIDS_PROBE;

	if (effect == FILTER_SPARES_PROBE)
		return;
	follow_from_now(0);
	/* A vfork child would take the sockets from its parent too. */
	if (effect == FILTER_FORBIDS_SOCKETS && !vfork_child_calling())
		recorder_avoid_sockets();
	else
		sandbox_enter();
}

static void before_prctl(const long *arguments)
{
	const int option = (int)arguments[0];

	if (option == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_FILTER && arguments[2]) {
		before_filter(arguments[2]);
	} else if (option == PR_SET_SECCOMP && arguments[1] == SECCOMP_MODE_STRICT) {
		before_losing_clock();
	} else if (option == PR_SET_TSC && arguments[1] == PR_TSC_SIGSEGV) {
		follow_from_now(0);
		before_losing_clock();
	}
}

static void before_seccomp(const long *arguments)
{
	const unsigned operation = (unsigned)arguments[0], flags = (unsigned)arguments[1];

	/* libseccomp finds out what the kernel has through calls that it knows to be invalid. */
	if (operation == SECCOMP_SET_MODE_FILTER && arguments[2])
		before_filter(arguments[2]);
	else if (operation == SECCOMP_SET_MODE_STRICT && !flags)
		before_losing_clock();
}

void restrictions_expect(long number, const long *arguments)
{
	if (number == SYS_prctl)
		before_prctl(arguments);
	else if (number == SYS_seccomp)
		before_seccomp(arguments);
}
