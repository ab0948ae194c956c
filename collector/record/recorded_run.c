#include "collector/record/recorded_run.h"

#include "shm/os/sys.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

static bool owns(void *context, const struct process_stat *process)
{
	const struct recorded_run *run = context;
	uint32_t number;

	if (capture_find_run(run->capture, process->pid, &number))
		return number == run->number;
	/* Of the others, only orphans need asking about, and none of those is older than onset. */
	if (process->start_ticks < run->onset_start_ticks)
		return false;
	if (capture_read_run(run->capture, process->pid, &number))
		return number == run->number || run->owns_other_runs_orphans;
	return run->owns_unmarked_orphans && is_own_child(process);
}

static bool is_of_other_run(void *context, int pid)
{
	const struct recorded_run *run = context;
	uint32_t number;

	return capture_find_run(run->capture, pid, &number) && number != run->number;
}

static void signal_hidden(void *context, int signal)
{
	const struct recorded_run *run = context;

	capture_signal_run(run->capture, run->number, signal,
			   !run->supervisor.setup.owner.lacks_proc);
}

static bool has_goal(const struct recorded_run *run)
{
	return goal_is_set(&run->supervisor.setup.limits.goal);
}

static void on_text_seen(void *context, uint64_t time_ns)
{
	const struct recorded_run *run = context;

	if (run->supervisor.state == SUPERVISOR_RUNNING)
		capture_cut(run->capture, run->number, time_ns);
}

struct run_terms run_terms_of(struct run_limits limits)
{
	struct process_stat onset = { 0 };
	struct error unused;

	if (run_limits_are_set(&limits))
		process_stat_read(getpid(), &onset);
	return (struct run_terms){ limits, onset.start_ticks,
				   .lacks_proc = limits.timeout_ns && tree_stop_check(&unused) };
}

int recorded_run_start(struct recorded_run *run, struct capture *capture, uint32_t number,
		       struct launch_request request, const struct run_terms *terms,
		       struct error *error)
{
	const struct supervisor_setup setup = { .limits = terms->limits,
						.passes_output_on =
							!capture_discards_output(capture),
						.owner = { .owns = owns,
							   .disowns = is_of_other_run,
							   .signal_hidden = signal_hidden,
							   .lacks_proc = terms->lacks_proc,
							   .context = run } };
	struct output_watch *output = &run->supervisor.output;
	const int null_fd = setup.passes_output_on ? -1 : open("/dev/null", O_RDWR | O_CLOEXEC);
	int result;

	*run = (struct recorded_run){ .capture = capture,
				      .onset_start_ticks = terms->onset_start_ticks,
				      .number = number,
				      .waited_before_ns = capture_counts(capture)->waited_ns };
	result = supervisor_open(&run->supervisor, capture_loop(capture), &setup, error);
	request.streams =
		(const int[]){ null_fd, output->streams[0] < 0 ? null_fd : output->streams[0],
			       output->streams[1] < 0 ? null_fd : output->streams[1] };
	result = result ?: capture_launch(capture, request, &run->pid, error);
	sys_close(null_fd);
	if (result) {
		supervisor_close(&run->supervisor);
		return result;
	}
	if (has_goal(run))
		capture_seek_mark(capture, number, terms->limits.goal.mark);
	output->on_seen = on_text_seen;
	output->context = run;
	run->start_ns = monotonic_ns();
	supervisor_start(&run->supervisor, run->start_ns);
	return 0;
}

void recorded_run_close(struct recorded_run *run)
{
	supervisor_close(&run->supervisor);
}

void recorded_run_hold_if_due(struct recorded_run *run)
{
	/* While the command itself runs, a step at this time is sure to stop the run. */
	if (run->pid && run->supervisor.state == SUPERVISOR_RUNNING &&
	    run->supervisor.due_ns <= monotonic_ns())
		capture_signal_run(run->capture, run->number, SIGSTOP, false);
}

bool recorded_run_step(struct recorded_run *run, bool waits_for_all, bool has_orphans)
{
	struct supervisor *supervisor = &run->supervisor;
	const bool has_processes = capture_live_processes(run->capture, run->number);
	/* Whoever holds the output open is a descendant, whether onset has seen it or not. */
	const bool has_descendants = has_processes || has_orphans || supervisor->output.is_open;
	const struct run_facts facts = {
		.has_reached_goal = capture_is_cut(run->capture, run->number),
		.is_running = run->pid || (waits_for_all && has_descendants),
		.has_processes = has_processes,
	};
	const bool is_over = supervisor_step(supervisor, facts);

	/* A mark that comes after a timeout, or from what the run left behind, cuts nothing. */
	if (has_goal(run) && supervisor->state != SUPERVISOR_RUNNING)
		capture_seek_mark(run->capture, run->number, NULL);
	return is_over && !run->pid;
}

bool recorded_run_abort(struct recorded_run *run)
{
	/* A command with a goal would not end by itself. */
	if (has_goal(run) || run->supervisor.state == SUPERVISOR_STOPPING)
		supervisor_abort(&run->supervisor);
	return run->pid && waitpid(run->pid, &run->status, 0) > 0;
}
