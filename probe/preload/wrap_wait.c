/* wait and _exit. */
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/preload/reaping.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* The caller's own pointers go through, so that a bad one fails as it would have. */
#define RECORDED_WAIT(status, options, usage, call)                                                \
	({                                                                                         \
		int unwanted = 0;                                                                  \
		pid_t reaped;                                                                      \
                                                                                                   \
		(status) = (status) ?: &unwanted;                                                  \
		reaped = (call);                                                                   \
		if (reaped > 0)                                                                    \
			reaping_record(reaped, *(status), options, usage);                         \
		reaped;                                                                            \
	})

/* A child that is killed or not probed can tell nobody but its parent what it used. */
static pid_t wait_with_usage(pid_t child, int *status, int options, struct rusage *usage)
{
	struct rusage own;

	if (!usage && recorder_is_ready())
		usage = &own;
	return RECORDED_WAIT(status, options, usage, NEXT(wait4)(child, status, options, usage));
}

/*
 * Whether wait4 can stand in for this function. It cannot if another library wraps that one, or
 * before glibc 2.32, where a thread that waits in it may not be cancellable.
 */
static bool yields_to_wait4(const char *name, void *next, _Atomic int *verdict)
{
	if (!*verdict)
		*verdict = symbol_find_beside("__libc_single_threaded", name) == next ? 1 : -1;
	return recorder_wants(POOL_RECORD_FAULTS) ||
	       (*verdict > 0 && recorder_is_ready() && !recorder_is_restricted());
}

#define YIELDS_TO_WAIT4(name)                                                                      \
	({                                                                                         \
		static _Atomic int verdict;                                                        \
		yields_to_wait4(#name, NEXT(name), &verdict);                                      \
	})

EXPORTED pid_t wait(int *status)
{
	if (YIELDS_TO_WAIT4(wait))
		return wait_with_usage(-1, status, 0, NULL);
	return RECORDED_WAIT(status, 0, NULL, NEXT(wait)(status));
}

EXPORTED pid_t waitpid(pid_t child, int *status, int options)
{
	if (YIELDS_TO_WAIT4(waitpid))
		return wait_with_usage(child, status, options, NULL);
	return RECORDED_WAIT(status, options, NULL, NEXT(waitpid)(child, status, options));
}

EXPORTED pid_t wait3(int *status, int options, struct rusage *usage)
{
	if (YIELDS_TO_WAIT4(wait3))
		return wait_with_usage(-1, status, options, usage);
	return RECORDED_WAIT(status, options, NULL, NEXT(wait3)(status, options, usage));
}

EXPORTED pid_t wait4(pid_t child, int *status, int options, struct rusage *usage)
{
	return wait_with_usage(child, status, options, usage);
}

EXPORTED int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	int result = NEXT(waitid)(type, id, info, options);

	if (!result)
		reaping_record_info(info, options);
	return result;
}

EXPORTED void _exit(int code)
{
	recorder_exit(code);
	NEXT(_exit)(code);
	__builtin_unreachable();
}

EXPORTED void _Exit(int code) __attribute__((alias("_exit")));
