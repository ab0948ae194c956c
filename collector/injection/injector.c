#include "collector/injection/injector.h"

#include "collector/injection/diversion.h"
#include "collector/os/process_facts.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "formats/base/parallel.h"
#include "shm/answers.h"
#include "shm/exec/unprobed.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

/* A thread that does not stop by then, as in a read from a dead server, is freed by onset's exit.
 */
#define RELEASE_PATIENCE (1000 * MILLISECOND)

/* About three times what an exec takes. */
#define EAGERNESS MILLISECOND

#define PEEK (WEXITED | WSTOPPED | WNOWAIT | __WALL)

struct tracee {
	int pid, thread;
	bool is_released;
	void **askers; /* an array of those that wait for that */
};

bool injector_seize(struct injector *injector, int pid, int thread, enum injection_action action)
{
	/* The child inherits the options. */
	const long options =
		PTRACE_O_TRACEEXEC |
		(action == INJECT_INTO_CHILD ? PTRACE_O_TRACEVFORK | PTRACE_O_TRACEFORK : 0);

	/* The first call shows that the thread is that process's. */
	if (injector->is_closed || SYS(SYS_tgkill, pid, thread, 0) ||
	    ptrace(PTRACE_SEIZE, thread, NULL, options))
		return false;
	arrput(injector->tracees, ((struct tracee){ .pid = pid, .thread = thread }));
	injector->eager_until_ns = monotonic_ns() + EAGERNESS;
	return true;
}

static void interrupt(struct tracee *tracee)
{
	tracee->is_released = true;
	ptrace(PTRACE_INTERRUPT, tracee->thread, NULL, NULL);
}

void injector_release(struct injector *injector, int thread, void *asker)
{
	/* A spawn's child may be known only from a stop that is waiting. */
	injector_serve(injector);
	array_each(tracee, injector->tracees) {
		if (tracee->thread != thread)
			continue;
		arrput(tracee->askers, asker);
		interrupt(tracee);
		return;
	}
	injector->on_released(asker);
}

/* The exec need not have been of the file that the probe had looked at. */
static bool needs_probe(struct injector *injector, int pid)
{
	char path[sizeof("/proc/2147483647/exe")];
	enum unprobed_reason reason;
	struct stat file = { 0 };
	bool is_needed;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	if (!stat(path, &file) && answer_stamp(&file) == injector->needy_file)
		return true;
	reason = unprobed_reason_of_file(AT_FDCWD, path);
	fd = unprobed_needs_injection(reason, NULL) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	is_needed = fd >= 0 && !injector->attaches_itself(injector->context, fd);
	sys_close(fd);
	if (is_needed)
		injector->needy_file = answer_stamp(&file);
	return is_needed;
}

static void follow_child(struct injector *injector, struct tracee parent)
{
	unsigned long child;

	if (ptrace(PTRACE_GETEVENTMSG, parent.thread, NULL, &child))
		return;
	arrput(injector->tracees, ((struct tracee){ .pid = (int)child, .thread = (int)child }));
	arrlast(injector->tracees).is_released = injector->is_closed;
}

static bool is_stop_signal(int signal)
{
	return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

/* Returns whether it is still traced. It may add to the array. */
static bool handle_stop(struct injector *injector, struct tracee tracee, int status)
{
	const int event = status >> 8, signal = status & 0x7f;
	/* Job control works as usual only without a tracer, and matters more than the probe. */
	const bool stays = !tracee.is_released && !is_stop_signal(signal) &&
			   (!event || event == PTRACE_EVENT_STOP);

	if (event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_FORK)
		follow_child(injector, tracee);
	if (event == PTRACE_EVENT_EXEC && !tracee.is_released && needs_probe(injector, tracee.pid))
		diversion_make(tracee.pid, injector->probe_path);
	/* It fails only if the thread has been killed, and then its exit is still to come. */
	return ptrace(stays ? PTRACE_CONT : PTRACE_DETACH, tracee.thread, NULL,
		      (long)(event ? 0 : signal)) ||
	       stays;
}

/* A tracer's wait passes the exit on to the parent. Where that is onset, it would take the status.
 */
static void pass_exit_on(struct tracee tracee)
{
	siginfo_t unused;

	if (tracee.thread != tracee.pid || process_parent(tracee.pid) != getpid())
		waitid(P_PID, (id_t)tracee.thread, &unused, WEXITED | WNOHANG | __WALL);
}

/* Returns whether it is still traced. */
static bool attend(struct injector *injector, size_t index, int options)
{
	struct tracee *tracee = &injector->tracees[index];
	siginfo_t news = { 0 };

	if (waitid(P_PID, (id_t)tracee->thread, &news, PEEK | options)) {
		if (errno == EINTR)
			return true;
		if (tracee->thread == tracee->pid)
			return false;
		/* A thread's exec gives it its process's id. */
		tracee->thread = tracee->pid;
		return attend(injector, index, options);
	}
	if (!news.si_pid)
		return true;
	if (news.si_code != CLD_TRAPPED) {
		pass_exit_on(*tracee);
		return false;
	}
	/* Under its new id, the kernel lets such a thread be touched only once its stop is taken.
	 */
	waitid(P_PID, (id_t)tracee->thread, &(siginfo_t){ 0 }, WSTOPPED | WNOHANG | __WALL);
	return handle_stop(injector, *tracee, news.si_status);
}

static void forget(struct injector *injector, size_t index)
{
	array_each(asker, injector->tracees[index].askers)
		injector->on_released(*asker);
	arrfree(injector->tracees[index].askers);
	arrdel(injector->tracees, index);
}

void injector_serve(struct injector *injector)
{
	for (size_t index = 0; index < arrlenu(injector->tracees);)
		if (attend(injector, index, WNOHANG))
			index++;
		else
			forget(injector, index);
}

/*
 * If so, a thread that does not sleep keeps others waiting, and loses its turn to them. The parent
 * of a vfork is left out, which wakes at the exec and soon waits again.
 */
static bool is_machine_busy(void)
{
	char load[64];

	/* The fourth field is RUNNABLE/ALL. */
	if (!read_small_file("/proc/loadavg", load, sizeof(load)))
		return true;
	load[strcspn(load, "/")] = '\0';
	return strtoul(strrchr(load, ' ') ?: load, NULL, 10) > parallel_processors() + 1;
}

/* To wake an idle processor can take a third of the whole injection. */
void injector_serve_eagerly(struct injector *injector)
{
	while (arrlen(injector->tracees) && monotonic_ns() < injector->eager_until_ns &&
	       !is_machine_busy()) {
		/* The kernel may have woken the tracee on this one. */
		sched_yield();
		injector_serve(injector);
	}
	injector->eager_until_ns = 0;
}

void injector_await(struct injector *injector, int child)
{
	for (size_t index = 0; index < arrlenu(injector->tracees); index++) {
		if (injector->tracees[index].thread != child)
			continue;
		while (attend(injector, index, 0))
			;
		forget(injector, index);
		return;
	}
}

void injector_close(struct injector *injector)
{
	const uint64_t deadline_ns = monotonic_ns() + RELEASE_PATIENCE;

	injector->is_closed = true;
	array_each(tracee, injector->tracees)
		interrupt(tracee);
	for (injector_serve(injector); arrlen(injector->tracees) && monotonic_ns() < deadline_ns;
	     injector_serve(injector))
		nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND / 10 }, NULL);
	while (arrlen(injector->tracees))
		forget(injector, 0);
	arrfree(injector->tracees);
}

bool injector_leaves_news(int child, int event)
{
	siginfo_t news = { 0 };

	return !waitid(P_PID, (id_t)child, &news, event | WNOWAIT | WNOHANG) && news.si_pid &&
	       news.si_code != CLD_TRAPPED;
}
