#include "collector/capture/helper.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A stray copy would keep a pipe, a connection or a lock open after the collector closed it. */
static void close_all_but(const int *keep)
{
	for (unsigned first = 0;;) {
		unsigned kept = UINT_MAX;

		for (const int *fd = keep; *fd >= 0; fd++)
			if ((unsigned)*fd >= first && (unsigned)*fd < kept)
				kept = (unsigned)*fd;
		if (kept > first)
			syscall(SYS_close_range, first, kept - 1, 0);
		if (kept == UINT_MAX)
			return;
		first = kept + 1;
	}
}

int helper_start(struct helper *helper, const char *name, const int *keep, int (*work)(void *),
		 void *context)
{
	const int parent = getpid();

	/* With no exit signal, only a wait with __WCLONE sees this child. */
	helper->pid = (int)syscall(SYS_clone, CLONE_PIDFD, NULL, &helper->pidfd, NULL, 0);
	if (helper->pid) {
		const int result = helper->pid < 0 ? -errno : 0;

		if (result)
			*helper = (struct helper){ .pidfd = -1 };
		return result;
	}
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	prctl(PR_SET_NAME, name);
	close_all_but(keep);
	_exit(getppid() == parent ? work(context) : ESRCH);
}

int helper_join(struct helper *helper)
{
	int status = 0;

	while (waitpid(helper->pid, &status, __WCLONE) < 0 && errno == EINTR)
		;
	close(helper->pidfd);
	*helper = (struct helper){ .pidfd = -1 };
	return status;
}

void helper_kill(struct helper *helper)
{
	if (helper->pid) {
		kill(helper->pid, SIGKILL);
		helper_join(helper);
	}
}
