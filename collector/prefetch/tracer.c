#include "collector/prefetch/tracer.h"

#include "collector/prefetch/tracees.h"
#include "formats/base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Page tables have no times, so the order of touches is that of the looks which found them. */
#define SHORTEST_PAUSE (MILLISECOND / 2)

/* Returns the time of the next look. Looks take at most a third of the tracer's time. */
static uint64_t look(const struct tracees *tracees, uint64_t start_ns)
{
	const uint64_t before_ns = monotonic_ns();
	/* The order matters less and less, and a program may idle for minutes. */
	const uint64_t pause_ns = MIN(MAX(SHORTEST_PAUSE, (before_ns - start_ns) / 1000), SECOND);
	uint64_t after_ns;

	tracees_collect(tracees);
	after_ns = monotonic_ns();
	return after_ns + MAX(pause_ns, 2 * (after_ns - before_ns));
}

static void await_signal(const struct tracees *tracees, const sigset_t *signals, uint64_t time_ns)
{
	const struct timespec patience = { (time_t)(time_ns / SECOND), (long)(time_ns % SECOND) };
	const int signal = sigtimedwait(signals, NULL, &patience);

	if (signal > 0 && signal != SIGCHLD && tracees->worker)
		kill(tracees->worker, signal);
}

static void follow(struct tracees *tracees)
{
	const uint64_t start_ns = monotonic_ns();
	uint64_t look_ns = start_ns;
	sigset_t signals;

	sigprocmask(SIG_BLOCK, NULL, &signals);
	while (tracees->worker) {
		const bool has_changed = tracees_serve(tracees);
		const uint64_t now_ns = monotonic_ns();

		if (now_ns >= look_ns) {
			look_ns = look(tracees, start_ns);
			await_signal(tracees, &signals, 0);
		} else if (!has_changed) {
			await_signal(tracees, &signals, look_ns - now_ns);
		}
	}
	tracees_stop_learning(tracees);
	/* One that the run has left behind may be between the two calls that it makes for us. */
	for (const uint64_t deadline_ns = monotonic_ns() + SECOND;
	     tracees_have_lent_fds(tracees) && monotonic_ns() < deadline_ns;)
		if (!tracees_serve(tracees))
			await_signal(tracees, &signals, MILLISECOND);
}

static int start_worker(struct tracees *tracees, int (*work)(void *), void *context,
			struct file_use *use)
{
	int go[2], worker, result;
	char byte;

	if (pipe2(go, O_CLOEXEC))
		return -errno;
	worker = fork();
	if (!worker) {
		close(go[1]);
		/* A huge page is mapped whole, whichever part of it is touched. */
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
		if (read(go[0], &byte, 1) == 1 && !close(go[0]))
			work(context);
		_exit(0);
	}
	result = worker < 0 ? -errno : tracees_seize(tracees, worker, use);
	if (!result && write(go[1], "", 1) != 1)
		result = -errno;
	close(go[0]);
	close(go[1]);
	if (result && worker > 0)
		waitpid(worker, NULL, 0);
	return result;
}

int tracer_run(int (*work)(void *context), void *context, struct file_use *use, struct error *error)
{
	struct tracees tracees = { 0 };
	const int result = start_worker(&tracees, work, context, use);

	if (result)
		return error_set(
			error, -result,
			"cannot trace the command with ptrace: %s. Check that onset is not "
			"being traced itself, that kernel.yama.ptrace_scope is at most 1, "
			"and that no seccomp filter forbids it.",
			strerror(-result));
	follow(&tracees);
	tracees_free(&tracees);
	return 0;
}
