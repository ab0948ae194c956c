#include "probe/preload/direct_execs.h"

#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/preload/hooks.h"
#include "probe/preload/launching.h"

#include <alloca.h>
#include <errno.h>
#include <fcntl.h>

enum {
	/* The child of a posix_spawn has 32 KiB of stack. */
	MOST_ENVIRONMENT_BYTES = 16 << 10,
};

void direct_execs_expect(bool has_own_libc)
{
	/* Sequentially consistent. Threads that race here all do the work. */
	static _Atomic bool has_guard, has_asked;

	if (!recorder_is_ready())
		return;
	/* Valgrind would keep running its translation of the old code. */
	if (!has_guard && !has_asked && !recorder_handover()->is_under_valgrind)
		has_guard = hook_first_libc(SYS_execve);
	if ((!has_guard || has_own_libc) && !has_asked) {
		follow_from_now(0);
		has_asked = true;
	}
}

/*
 * It records no launch: the child of a posix_spawn shares its parent's ring, unknown to the probe.
 * If the exec fails, the library's own follows, and sets that library's errno.
 */
void direct_exec_begin(const long *arguments)
{
	struct launching launching = { .directory_fd = AT_FDCWD,
				       .path = (const char *)arguments[0],
				       .arguments = (char *const *)arguments[1],
				       .environment = (char *const *)arguments[2] };
	size_t size;

	if (!launching.path || !recorder_is_ready() || launching_has_begun(&launching))
		return;
	size = launching_judge(&launching);
	if (unprobed_reason_hides_children(launching.unprobed_reason) ||
	    size > MOST_ENVIRONMENT_BYTES)
		follow_from_now(0);
	/* Without the probe's variables, the library's own exec may still fit. */
	if (size && size <= MOST_ENVIRONMENT_BYTES &&
	    SYS(SYS_execve, launching.path, launching.arguments,
		launching_environment(&launching, alloca(size))) == -E2BIG)
		follow_from_now(0);
}
