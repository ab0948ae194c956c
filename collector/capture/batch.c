#include "collector/capture/batch.h"

#include "collector/capture/signal_relay.h"
#include "formats/clock.h"
#include "shm/sys.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Between the SIGTERM of a timeout and its SIGKILL. */
#define GRACE_PERIOD (2 * SECOND)
#define NO_DEADLINE UINT64_MAX

struct active_run {
	uint32_t run;
	int pid; /* 0 once the command itself has ended */
	int status;
	uint64_t deadline_ns;
	uint32_t deadlines_passed; /* SIGTERM, then SIGKILL, then no more waiting for descendants */
};

struct batch {
	struct capture *capture;
	const struct batch_options *options;
	struct batch_result *result;
	struct signal_relay relay;
	struct active_run *active;
	uint64_t started, total;
	uint64_t last_deadline_ns;
	bool is_stopping;
};

static bool is_ignored(int signal)
{
	struct sigaction action;

	return !sigaction(signal, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* Whether a shell with job control is waiting for onset itself, at a terminal. */
static bool is_foreground_job(void)
{
	const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NOCTTY);
	const bool is_job = tcgetpgrp(terminal) == getpid() && getsid(0) != getpid();

	sys_close(terminal);
	return is_job;
}

/*
 * A command that stops only itself would leave the user without a prompt. So onset stops too, and
 * `fg` continues both. Nobody but such a shell would know to continue onset.
 */
static void follow_stop(const struct batch *batch)
{
	siginfo_t child = { 0 };

	if (batch->total == 1 && arrlen(batch->active) && batch->active[0].pid &&
	    !waitid(P_PID, (id_t)batch->active[0].pid, &child, WSTOPPED | WNOHANG) &&
	    child.si_pid && is_foreground_job())
		raise(child.si_status);
}

static void on_signal(void *context, int signal, bool reached_group)
{
	struct batch *batch = context;

	if (signal == SIGCHLD) {
		follow_stop(batch);
		return;
	}
	/* A command that has left the group would have been its leader in a plain run. */
	array_each(run, batch->active)
		if (run->pid && (!reached_group || getpgid(run->pid) != getpgrp()))
			kill(run->pid, signal);
	if (signal != SIGUSR1 && signal != SIGUSR2 && !is_ignored(signal)) {
		batch->is_stopping = true;
		batch->result->stop_signal = signal;
	}
}

static size_t command_of(const struct batch *batch, uint64_t run)
{
	return run % (arrlenu(batch->options->commands) ?: 1);
}

static int start_runs(struct batch *batch, struct error *error)
{
	const struct batch_options *options = batch->options;

	while (!batch->is_stopping && batch->started < batch->total &&
	       arrlenu(batch->active) < options->jobs) {
		const struct batch_command *command =
			&options->commands[command_of(batch, batch->started)];
		struct active_run run = { .run = (uint32_t)batch->started };
		const int result = capture_launch(batch->capture, command->path, command->arguments,
						  &run.pid, error);

		if (result) {
			batch->is_stopping = true;
			return result;
		}
		run.deadline_ns =
			options->timeout_ns ? monotonic_ns() + options->timeout_ns : NO_DEADLINE;
		batch->last_deadline_ns = run.deadline_ns;
		batch->started++;
		arrput(batch->active, run);
		signal_relay_start_witness(&batch->relay);
	}
	return 0;
}

/* Returns the time until the next deadline. */
static uint64_t enforce_deadlines(struct batch *batch)
{
	const uint64_t now_ns = monotonic_ns();
	uint64_t next_ns = now_ns + SECOND;

	array_each(run, batch->active) {
		if (now_ns >= run->deadline_ns) {
			capture_signal_run(batch->capture, run->run,
					   run->deadlines_passed ? SIGKILL : SIGTERM);
			capture_signal_run(batch->capture, run->run, SIGCONT);
			run->deadline_ns = now_ns + GRACE_PERIOD;
			run->deadlines_passed++;
		}
		next_ns = run->deadline_ns < next_ns ? run->deadline_ns : next_ns;
	}
	return next_ns - now_ns;
}

static bool is_finished(const struct batch *batch, const struct active_run *run)
{
	const bool waits = run->deadlines_passed
				   ? run->deadlines_passed < 3
				   : batch->options->waits_for_all && !batch->is_stopping;

	return !run->pid && !(waits && capture_live_processes(batch->capture, run->run));
}

static void retire_runs(struct batch *batch, struct run_end *ends)
{
	struct batch_result *result = batch->result;

	for (size_t index = 0; index < arrlenu(batch->active); index++) {
		struct active_run *run = &batch->active[index];

		array_each(end, ends) {
			if (end->run == run->run) {
				run->pid = 0;
				run->status = end->status;
			}
		}
		if (!is_finished(batch, run))
			continue;
		if ((run->status || run->deadlines_passed) && !result->failed++)
			result->first_failed_command = command_of(batch, run->run);
		result->timed_out += run->deadlines_passed > 0;
		result->last_status = run->status;
		result->finished++;
		arrdelswap(batch->active, index);
		index--;
	}
}

/* Reaps the descendants that were orphaned onto us, and returns whether any child remains. */
static bool reap_orphans(const struct batch *batch)
{
	for (;;) {
		siginfo_t child = { 0 };

		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT))
			return false;
		if (!child.si_pid)
			return true;
		/* A command's own status is for the capture to take. */
		array_each(run, batch->active)
			if (run->pid == child.si_pid)
				return true;
		waitpid(child.si_pid, NULL, 0);
	}
}

static bool has_work(const struct batch *batch)
{
	const bool has_orphans = batch->options->waits_for_all && reap_orphans(batch);

	if (arrlen(batch->active))
		return true;
	return !batch->is_stopping && (batch->started < batch->total ||
				       (has_orphans && monotonic_ns() < batch->last_deadline_ns));
}

static int run_all(struct batch *batch, struct error *error)
{
	const struct batch_options *options = batch->options;
	struct run_end *ends = NULL;
	int launch_result = 0, result = 0;

	do {
		launch_result = launch_result ?: start_runs(batch, error);
		array_clear(ends);
		if (batch->started)
			result = capture_step(batch->capture, enforce_deadlines(batch), &ends,
					      error);
		retire_runs(batch, ends);
		options->on_progress(
			options->context,
			&(struct batch_progress){
				batch->result->finished, batch->result->failed, batch->total,
				module_catalog_progress(capture_catalog(batch->capture)) });
	} while (!result && has_work(batch));
	arrfree(ends);
	/* Descendants that onset never saw have outlasted the last run's time. */
	if (options->waits_for_all && !batch->is_stopping && !batch->result->timed_out &&
	    reap_orphans(batch)) {
		batch->result->timed_out++;
		batch->result->failed += !batch->result->failed;
	}
	return result ?: launch_result;
}

int batch_run(struct capture *capture, const struct batch_options *options,
	      struct batch_result *result, struct error *error)
{
	struct batch batch = { .capture = capture,
			       .options = options,
			       .result = result,
			       .total = options->repeats * arrlenu(options->commands) };
	int failure;

	*result = (struct batch_result){ 0 };
	/* Only their adoptive parent can tell when the last descendant, probed or not, has ended.
	 */
	if (options->waits_for_all)
		prctl(PR_SET_CHILD_SUBREAPER, 1);
	failure = signal_relay_open(&batch.relay, capture_loop(capture), on_signal, &batch, error)
			  ?: run_all(&batch, error);
	/* The capture has broken down, but the commands are still owed their wait. */
	array_each(run, batch.active) {
		if (run->pid && waitpid(run->pid, &result->last_status, 0) > 0)
			result->finished++;
	}
	signal_relay_close(&batch.relay);
	arrfree(batch.active);
	return failure;
}
