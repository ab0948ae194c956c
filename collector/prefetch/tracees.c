#include "collector/prefetch/tracees.h"

#include "collector/injection/arch.h"
#include "collector/injection/lent_call.h"
#include "collector/os/process_facts.h"
#include "collector/prefetch/conflicts.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACE_OPTIONS                                                                              \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE |  \
	 PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)
#define NO_CALL UINT64_MAX
/* A thread may be unable to stop, as while it waits in vfork for the one that waits for it. */
#define RELEASE_PATIENCE SECOND

struct traced_process {
	int key;
	bool has_execed;
	bool is_watched;  /* from its first system call on */
	bool is_released; /* each thread is let go at its next stop */
	int lent_fd;	  /* that it has opened for the tracer and must close, or -1 */
	struct mapped_files mapped;
};

struct traced_thread {
	int key;
	int pid;
	struct file_call call; /* that it is in */
};

/* A thread that is held at the entry of a call until a process has been let go. */
struct release {
	int held, pid;
	bool is_own_process;
	uint64_t deadline_ns;
};

static uint64_t status_of(int thread, const char *label)
{
	uint64_t number = 0;

	process_read_number(thread, "status", label, &number);
	return number;
}

static bool is_traced(int thread)
{
	return status_of(thread, "TracerPid:") == (uint64_t)getpid();
}

int tracees_seize(struct tracees *tracees, int worker, struct file_use *use)
{
	*tracees = (struct tracees){ worker,
				     { .use = use },
				     userfaultfd_is_usable(),
				     .own_filters = status_of(getpid(), "Seccomp_filters:") };
	return ptrace(PTRACE_SEIZE, worker, NULL, TRACE_OPTIONS) ? -errno : 0;
}

static void collect(const struct tracees *tracees, const struct traced_process *process)
{
	if (tracees->stage == LEARNING)
		mapped_files_collect(&process->mapped, 0, UINT64_MAX);
}

void tracees_collect(const struct tracees *tracees)
{
	for (size_t index = 0; index < hmlenu(tracees->processes); index++)
		collect(tracees, &tracees->processes[index]);
}

void tracees_stop_learning(struct tracees *tracees)
{
	tracees_collect(tracees);
	tracees->stage = AFTER_GOAL;
}

static struct traced_thread *find_thread(struct tracees *tracees, int id)
{
	if (hmgeti(tracees->threads, id) < 0) {
		const int pid = process_of_thread(id) ?: id;

		hmputs(tracees->threads,
		       ((struct traced_thread){ id, pid, { id, .number = NO_CALL } }));
	}
	return hmgetp(tracees->threads, id);
}

static struct traced_process *find_process(struct tracees *tracees, int pid)
{
	if (hmgeti(tracees->processes, pid) < 0)
		hmputs(tracees->processes, ((struct traced_process){ pid, .lent_fd = -1 }));
	return hmgetp(tracees->processes, pid);
}

static void forget_process(struct tracees *tracees, int pid)
{
	struct traced_process *process = hmgetp_null(tracees->processes, pid);

	if (process && process->is_watched)
		mapped_files_close(&process->mapped);
	(void)hmdel(tracees->processes, pid);
}

/*
 * Only a process itself can open a userfaultfd for its memory. It has one thread at its first
 * system call, and closes the descriptor before that call, so it never sees it. A filter of its own
 * might kill it for this. Returns whether it made the call.
 */
static bool start_watching(struct tracees *tracees, struct traced_process *process, int thread)
{
	const int pid = process->key;
	long opened = -1;
	const bool has_called = tracees->has_userfaultfd &&
				status_of(thread, "Seccomp_filters:") == tracees->own_filters &&
				lent_call_make(thread, SYS_userfaultfd, USERFAULTFD_FLAGS, &opened);
	const int pidfd = opened < 0 ? -1 : pidfd_of_pid(pid);
	const int userfaultfd = pidfd < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, pidfd, opened, 0);

	sys_close(pidfd);
	process->is_watched = true;
	process->lent_fd = opened < 0 ? -1 : (int)opened;
	tracees->files.use->caveats.is_coarse |= userfaultfd < 0;
	mapped_files_open(&process->mapped, &tracees->files, pid, userfaultfd);
	if (process->has_execed)
		mapped_files_add_headers(&process->mapped);
	return has_called;
}

/* Returns whether the caller has to wait for a process to be let go. */
static bool start_release(struct tracees *tracees, const struct traced_thread *caller)
{
	const int target = conflict_find(&caller->call, tracees->files.use);
	const int pid = target && is_traced(target) ? process_of_thread(target) : 0;
	int *threads;

	if (!pid)
		return false;
	if (target != caller->key)
		file_use_add_blind_spot(tracees->files.use, BLIND_TO_DEBUGGED, target, NULL);
	collect(tracees, find_process(tracees, pid));
	find_process(tracees, pid)->is_released = true;
	arrput(tracees->releases, ((struct release){ caller->key, pid, pid == caller->pid,
						     monotonic_ns() + RELEASE_PATIENCE }));
	threads = process_list_numbers(pid, "task");
	array_each(thread, threads)
		if (*thread != caller->key)
			ptrace(PTRACE_INTERRUPT, *thread, NULL, NULL);
	arrfree(threads);
	return true;
}

static bool is_complete(const struct release *release)
{
	int *threads = process_list_numbers(release->pid, "task");
	struct process_stat facts;
	bool has_traced = false;

	array_each(thread, threads)
		has_traced |= *thread != release->held && is_traced(*thread) &&
			      process_stat_read(*thread, &facts) && facts.state != 'Z';
	arrfree(threads);
	return !has_traced;
}

static void let_go(struct tracees *tracees, int thread, int signal)
{
	ptrace(PTRACE_DETACH, thread, NULL, (long)signal);
	(void)hmdel(tracees->threads, thread);
}

static void finish_releases(struct tracees *tracees)
{
	for (size_t index = arrlenu(tracees->releases); index--;) {
		const struct release release = tracees->releases[index];

		if (is_complete(&release))
			forget_process(tracees, release.pid);
		else if (monotonic_ns() < release.deadline_ns)
			continue;
		if (release.is_own_process)
			let_go(tracees, release.held, 0);
		else
			ptrace(PTRACE_SYSCALL, release.held, NULL, NULL);
		arrdel(tracees->releases, index);
	}
}

/* Returns whether the thread is to stay stopped. */
static bool on_call(struct tracees *tracees, struct traced_thread *thread)
{
	struct traced_process *process = find_process(tracees, thread->pid);
	const bool learns = tracees->stage == LEARNING && !process->is_released;
	struct file_call *call = &thread->call;
	struct __ptrace_syscall_info info = { 0 };

	ptrace(PTRACE_GET_SYSCALL_INFO, thread->key, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_EXIT && !info.exit.is_error && learns &&
	    process->is_watched)
		file_call_exit(call, (uint64_t)info.exit.rval, &process->mapped);
	call->number = NO_CALL;
	if (info.op != PTRACE_SYSCALL_INFO_ENTRY)
		return false;
	call->is_native = info.arch == native_call_convention;
	if (process->lent_fd >= 0 && call->is_native) {
		lent_call_make(thread->key, SYS_close, process->lent_fd, &(long){ 0 });
		process->lent_fd = -1;
		return false;
	}
	if (learns && call->is_native && !process->is_watched &&
	    start_watching(tracees, process, thread->key))
		return false;
	call->number = info.entry.nr;
	memcpy(call->arguments, info.entry.args, sizeof(call->arguments));
	if (learns && call->is_native)
		file_call_enter(call, &process->mapped);
	return !process->is_released && start_release(tracees, thread);
}

static void on_exec(struct tracees *tracees, int pid)
{
	const bool is_released = find_process(tracees, pid)->is_released;
	unsigned long former_id = 0;

	/* Any thread can exec, and takes the first one's id. */
	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_id);
	(void)hmdel(tracees->threads, (int)former_id);
	(void)hmdel(tracees->threads, pid);
	forget_process(tracees, pid);
	find_process(tracees, pid)->is_released = is_released;
	find_process(tracees, pid)->has_execed = true;
	if (tracees->stage == BEFORE_FIRST_EXEC)
		tracees->stage = LEARNING;
}

/* The worker signals only to stop the run, and what a program does then is no part of its start. */
static void on_delivery(struct tracees *tracees, int id)
{
	siginfo_t signal = { 0 };

	if (!ptrace(PTRACE_GETSIGINFO, id, NULL, &signal) && signal.si_code <= SI_USER &&
	    signal.si_pid == tracees->worker && tracees->stage == LEARNING)
		tracees_stop_learning(tracees);
}

/* The worker and its helpers are onset's own. Those have no exit signal, and never exec. */
static bool is_of_run(struct tracees *tracees, int pid)
{
	struct process_stat process;

	return pid != tracees->worker &&
	       (hmgeti(tracees->processes, pid) >= 0 ||
		(process_stat_read(pid, &process) &&
		 (process.parent != tracees->worker || process.exit_signal)));
}

static void on_stop(struct tracees *tracees, int id, int status)
{
	const int event = status >> 16, stop = WSTOPSIG(status);
	const int signal = !event && stop != SYSCALL_STOP ? stop : 0;
	const struct traced_process *process;
	int pid;

	if (event == PTRACE_EVENT_EXEC)
		on_exec(tracees, id);
	pid = find_thread(tracees, id)->pid;
	if (stop == SYSCALL_STOP && on_call(tracees, find_thread(tracees, id)))
		return;
	if (signal)
		on_delivery(tracees, id);
	process = hmgetp_null(tracees->processes, pid);
	if (process && event == PTRACE_EVENT_EXIT)
		collect(tracees, process);
	if (process && process->is_released && process->lent_fd < 0)
		let_go(tracees, id, signal);
	else if (event == PTRACE_EVENT_STOP && stop != SIGTRAP)
		ptrace(PTRACE_LISTEN, id, NULL, NULL); /* one that was suspended stays so */
	else
		ptrace(is_of_run(tracees, pid) ? PTRACE_SYSCALL : PTRACE_CONT, id, NULL,
		       (long)signal);
}

bool tracees_serve(struct tracees *tracees)
{
	int status;
	const int id = waitpid(-1, &status, WNOHANG | __WALL);

	if (id > 0 && WIFSTOPPED(status)) {
		on_stop(tracees, id, status);
	} else if (id > 0) {
		/* The first thread's end is told last. */
		(void)hmdel(tracees->threads, id);
		forget_process(tracees, id);
		tracees->worker = id == tracees->worker ? 0 : tracees->worker;
	}
	finish_releases(tracees);
	return id > 0;
}

bool tracees_have_lent_fds(const struct tracees *tracees)
{
	for (size_t index = 0; index < hmlenu(tracees->processes); index++)
		if (tracees->processes[index].lent_fd >= 0)
			return true;
	return false;
}

void tracees_free(struct tracees *tracees)
{
	disk_files_close(&tracees->files);
	while (hmlen(tracees->processes))
		forget_process(tracees, tracees->processes->key);
	hmfree(tracees->processes);
	hmfree(tracees->threads);
	arrfree(tracees->releases);
}
