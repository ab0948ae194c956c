#include "collector/launch/job_control.h"

#include "collector/injection/injector.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_foreground_job(void)
{
	const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
	const bool is_job = tcgetpgrp(terminal) == getpid() && getsid(0) != getpid();

	sys_close(terminal);
	return is_job;
}

void job_control_begin(struct signal_relay *relay)
{
	if (is_foreground_job())
		signal_relay_catch(relay, SIGTSTP);
}

void job_control_follow(struct signal_relay *relay, int pid)
{
	siginfo_t child = { 0 };

	if (!injector_leaves_news(pid, WSTOPPED) ||
	    waitid(P_PID, (id_t)pid, &child, WSTOPPED | WNOHANG) || !child.si_pid ||
	    !is_foreground_job())
		return;
	/* Stop first: being continued clears a pending SIGTSTP, which would stop onset again. */
	raise(child.si_status);
	if (signal_relay_release(relay, SIGTSTP))
		job_control_begin(relay);
}

void job_control_end(struct signal_relay *relay)
{
	signal_relay_release(relay, SIGTSTP);
}
