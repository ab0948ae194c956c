/*
 * self_tracer [child]: has a child attach to a second thread, as LeakSanitizer does at an exit.
 * With an argument, the child asks to be traced instead. It fails if ptrace does.
 */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int second;

static void *idle(void *unused)
{
	second = gettid();
	for (;;)
		pause();
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t thread;
	int status = 1;

	(void)arguments;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	pthread_create(&thread, NULL, idle, NULL);
	while (!second)
		usleep(1000);
	if (!syscall(SYS_clone, (count > 1 ? 0 : CLONE_UNTRACED) | SIGCHLD, 0, 0, 0, 0))
		_exit(ptrace(count > 1 ? PTRACE_TRACEME : PTRACE_SEIZE, second, 0, 0) != 0);
	wait(&status);
	return status != 0;
}
