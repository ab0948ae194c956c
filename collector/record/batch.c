#include "collector/record/batch.h"

#include "collector/cold/data_files.h"
#include "collector/cold/prefetch_readers.h"
#include "collector/cold/program_search.h"
#include "collector/launch/job_control.h"
#include "collector/launch/signal_relay.h"
#include "collector/record/head_start.h"
#include "collector/record/recorded_run.h"
#include "formats/base/clock.h"

#include <sys/prctl.h>
#include <sys/wait.h>

struct batch {
	struct capture *capture;
	const struct batch_options *options;
	struct batch_result *result;
	struct run_terms terms;
	struct signal_relay relay;
	struct recorded_run **active;	/* an array */
	struct cold_start *cold_starts; /* an array with one for each command, or NULL */
	uint64_t started, total;
	bool is_stopping;
	bool has_prepared; /* before the first run */
	bool has_adopted;  /* or may have, at any time so far */
	/* Onset may have children that belong to no active run. */
	bool has_inherited_children; /* from the program that execed it */
	bool has_leftovers;	     /* from a run that ended by itself */
};

static void on_signal(void *context, const struct caught_signal *signal)
{
	struct batch *batch = context;

	array_each(run, batch->active) {
		if (!(*run)->pid)
			continue;
		if (signal->number == SIGCHLD && batch->total == 1)
			job_control_follow(&batch->relay, (*run)->pid);
		signal_pass_on(signal, (*run)->pid);
	}
	/* Programs use these two for their own ends, so the batch goes on. */
	if (signal->is_fatal && signal->number != SIGUSR1 && signal->number != SIGUSR2) {
		batch->is_stopping = true;
		batch->result->stop_signal = signal->number;
	}
}

/*
 * Only their adoptive parent can find every descendant, probed or not, and see it end. But a daemon
 * can notice that, so a timeout, which may never fire, is not reason enough.
 */
static bool adopts_orphans(const struct batch_options *options)
{
	return options->waits_for_all || goal_is_set(&options->limits.goal);
}

static void set_adoption(struct batch *batch, bool is_on)
{
	prctl(PR_SET_CHILD_SUBREAPER, is_on);
	batch->has_adopted |= is_on;
}

/*
 * Processes that are stopped together with their parents go to init, which reaps them at once, and
 * before Linux 6.15 their statuses are then gone. So onset adopts them, unless a run that goes on
 * could notice.
 */
static void adopt_stopped_processes(void *context)
{
	struct batch *batch = context;

	array_each(run, batch->active)
		if ((*run)->supervisor.state == SUPERVISOR_RUNNING &&
		    (*run)->supervisor.due_ns > monotonic_ns())
			return;
	set_adoption(batch, true);
}

/* Reaps the descendants that onset has adopted, and returns whether it still has any child. */
static bool reap_orphans(const struct batch *batch)
{
	for (;;) {
		siginfo_t child = { 0 };
		int status;

		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT))
			return false;
		if (!child.si_pid || child.si_code == CLD_TRAPPED)
			return true;
		/* A command's own status is for the capture to take. */
		array_each(run, batch->active)
			if ((*run)->pid == child.si_pid)
				return true;
		if (waitpid(child.si_pid, &status, 0) > 0)
			capture_orphan_reaped(batch->capture, child.si_pid, status);
	}
}

static size_t command_of(const struct batch *batch, uint64_t run)
{
	return run % (arrlenu(batch->options->commands) ?: 1);
}

static void evict(void *cold)
{
	/* That of an earlier run would bring the files back. */
	prefetch_readers_await_group();
	cold_start_evict(cold);
}

static int start_run(struct batch *batch, struct error *error)
{
	const size_t index = command_of(batch, batch->started);
	const struct batch_command *command = &batch->options->commands[index];
	struct launch_request request = { .path = command->path, .arguments = command->arguments };
	struct recorded_run *run = memory_zeroed(1, sizeof(*run));
	int result;

	if (batch->cold_starts) {
		struct cold_start *cold = &batch->cold_starts[index];

		if (!cold->files.list) {
			program_search(&cold->files, command->path, command->arguments);
			if (batch->options->evicted)
				data_files_add_used(&cold->files, batch->options->evicted);
		}
		capture_report_files(batch->capture, cold_start_learn, cold);
		cold->lacks_data =
			!capture_report_opens(batch->capture, cold_start_learn_data, cold) &&
			!batch->options->evicted;
		request.before_start = evict;
		request.context = cold;
	}
	if (batch->has_adopted && !adopts_orphans(batch->options))
		set_adoption(batch, false);
	result = recorded_run_start(run, batch->capture, (uint32_t)batch->started, request,
				    &batch->terms, error);
	if (result) {
		free(run);
		return result;
	}
	run->supervisor.on_stop = adopt_stopped_processes;
	run->supervisor.context = batch;
	arrput(batch->active, run);
	batch->started++;
	return 0;
}

static bool has_runs_to_start(const struct batch *batch)
{
	return !batch->is_stopping && batch->started < batch->total;
}

static int start_runs(struct batch *batch, struct error *error)
{
	while (has_runs_to_start(batch) && arrlenu(batch->active) < batch->options->jobs) {
		const int result = start_run(batch, error);

		if (result) {
			batch->is_stopping = true;
			return result;
		}
		if (batch->total == 1)
			job_control_begin(&batch->relay);
		/* Only now, so that it does not delay the first command. */
		signal_witness_start(&batch->relay.witness);
	}
	return 0;
}

static uint64_t time_until_due(const struct batch *batch)
{
	const uint64_t now_ns = monotonic_ns();
	uint64_t due_ns = now_ns + SECOND;

	array_each(run, batch->active)
		due_ns = earlier_of(due_ns, (*run)->supervisor.due_ns);
	return due_ns > now_ns ? due_ns - now_ns : 0;
}

static void judge_coldness(struct batch *batch, const struct recorded_run *run)
{
	struct cold_start *cold = &batch->cold_starts[command_of(batch, run->number)];
	const bool has_prepared = capture_counts(batch->capture)->waited_ns > run->waited_before_ns;
	enum coldness verdict;

	cold->sees_all_files = capture_report_all_files(batch->capture);
	cold_start_settle(cold);
	verdict = cold_start_judge(cold);
	batch->result->cold.prepared_runs += has_prepared;
	verdict = has_prepared && verdict == RUN_COLD ? RUN_PARTLY_COLD : verdict;
	cold_tally_add(&batch->result->cold, cold, verdict);
	if (verdict != RUN_WARM)
		capture_flag_run(batch->capture, run->number,
				 verdict == RUN_COLD ? TRACE_COLD : TRACE_PARTLY_COLD);
}

static void count_run(struct batch *batch, const struct recorded_run *run)
{
	const struct supervisor *supervisor = &run->supervisor;
	const enum run_ending ending = supervisor->ending;
	const bool has_missed =
		ending == ENDED_BY_ITSELF && goal_is_set(&batch->options->limits.goal);
	struct batch_result *result = batch->result;

	if (batch->cold_starts)
		judge_coldness(batch, run);
	if (has_missed || ending == ENDED_BY_TIMEOUT)
		capture_flag_run(batch->capture, run->number, TRACE_FELL_SHORT);
	if (ending == ENDED_AT_GOAL)
		capture_flag_run(batch->capture, run->number, TRACE_REACHED_GOAL);
	result->last_ending = ending;
	result->last_status = ending == ENDED_AT_GOAL ? 0 : run->status;
	if ((result->last_status || ending == ENDED_BY_TIMEOUT) && !result->failed++)
		result->first_failed_command = command_of(batch, run->number);
	result->finished++;
	result->timed_out += ending == ENDED_BY_TIMEOUT;
	result->missed += has_missed;
	result->killed += ending == ENDED_AT_GOAL && supervisor->tree.has_killed;
	result->survivors += tree_stop_survivors(&supervisor->tree);
	if (supervisor->output.report.lost_errno)
		result->lost_output_errno = (int)supervisor->output.report.lost_errno;
	batch->has_leftovers |= ending == ENDED_BY_ITSELF;
}

static void take_ends(struct batch *batch, const struct run_end *ends)
{
	array_each(end, ends) {
		array_each(run, batch->active) {
			if ((*run)->number == end->run) {
				(*run)->pid = 0;
				(*run)->status = end->status;
				job_control_end(&batch->relay);
			}
		}
	}
}

/* Returns whether the run is over. */
static bool step_run(const struct batch *batch, struct recorded_run *run, bool has_children)
{
	const bool waits_for_all = batch->options->waits_for_all && !batch->is_stopping;
	const bool is_alone = arrlen(batch->active) == 1;
	/* The last run waits for the unseen descendants of all, and its timeout covers them. */
	const bool covers_all = waits_for_all && is_alone && !has_runs_to_start(batch);

	run->owns_other_runs_orphans = covers_all;
	/* The first process of a pid namespace also adopts the orphans of strangers. */
	run->owns_unmarked_orphans = adopts_orphans(batch->options) && getpid() != 1 && is_alone &&
				     !batch->has_inherited_children &&
				     (covers_all || !batch->has_leftovers);
	return recorded_run_step(run, waits_for_all, covers_all && has_children);
}

static void retire_runs(struct batch *batch)
{
	const bool has_children = batch->has_adopted && reap_orphans(batch);

	array_each(run, batch->active)
		recorded_run_hold_if_due(*run);
	for (size_t index = 0; index < arrlenu(batch->active);) {
		struct recorded_run *run = batch->active[index];

		if (!step_run(batch, run, has_children)) {
			index++;
			continue;
		}
		count_run(batch, run);
		recorded_run_close(run);
		free(run);
		arrdelswap(batch->active, index);
	}
	if (!has_children)
		batch->has_inherited_children = batch->has_leftovers = false;
}

static void report_progress(const struct batch *batch, struct preparation_progress preparing)
{
	const struct batch_options *options = batch->options;
	struct batch_progress progress = { batch->result->finished, batch->result->failed,
					   batch->total, preparing, NEVER };

	array_each(run, batch->active)
		if (goal_is_set(&options->limits.goal) &&
		    (*run)->supervisor.state == SUPERVISOR_RUNNING)
			progress.waiting_since_ns =
				earlier_of(progress.waiting_since_ns, (*run)->start_ns);
	if (options->on_progress)
		options->on_progress(options->context, &progress);
}

static bool goes_on_preparing(void *context, const struct preparation_progress *progress)
{
	struct batch *batch = context;

	batch->has_prepared = true;
	report_progress(batch, *progress);
	return !batch->is_stopping;
}

static int prepare_commands(struct batch *batch, struct error *error)
{
	const struct batch_options *options = batch->options;
	const uint64_t start_ns = monotonic_ns();
	const int result = head_start_run(options->commands, &options->arming,
					  capture_loop(batch->capture), goes_on_preparing, batch);

	if (batch->has_prepared) {
		batch->result->preparation_ns = monotonic_ns() - start_ns;
		/* This clears the terminal for the command. */
		report_progress(batch, (struct preparation_progress){ 0 });
	}
	if (!result || batch->is_stopping)
		return 0;
	return error_set(error, -result,
			 "cannot wait for binaries to be prepared: %s. Record again.",
			 strerror(-result));
}

static int run_all(struct batch *batch, struct error *error)
{
	struct run_end *ends = NULL;
	int launch_result = 0, result = 0;

	signal_relay_watch(&batch->relay, capture_loop(batch->capture), on_signal, batch);
	if ((batch->options->arming.is_on || batch->options->arming.shows_system_calls) &&
	    (result = prepare_commands(batch, error)))
		return result;
	if (!batch->options->is_cold)
		capture_answer_ahead(batch->capture);
	do {
		launch_result = launch_result ?: start_runs(batch, error);
		array_clear(ends);
		if (batch->started)
			result = capture_step(batch->capture, time_until_due(batch), &ends, error);
		take_ends(batch, ends);
		retire_runs(batch);
		report_progress(batch, module_catalog_progress(capture_catalog(batch->capture)));
	} while (!result && (arrlen(batch->active) || has_runs_to_start(batch)));
	arrfree(ends);
	return result ?: launch_result;
}

static void close_batch(struct batch *batch)
{
	job_control_end(&batch->relay);
	/* Runs are still active only if the capture has failed. */
	array_each(run, batch->active) {
		if (recorded_run_abort(*run)) {
			batch->result->last_status = (*run)->status;
			batch->result->finished++;
		}
		recorded_run_close(*run);
		free(*run);
	}
	arrfree(batch->active);
	signal_relay_close(&batch->relay);
	if (batch->cold_starts) {
		capture_report_files(batch->capture, NULL, NULL);
		capture_report_opens(batch->capture, NULL, NULL);
	}
	array_each(cold, batch->cold_starts)
		cold_start_free(cold);
	arrfree(batch->cold_starts);
}

int batch_run(struct capture *capture, const struct batch_options *options,
	      struct batch_result *result, struct error *error)
{
	struct batch batch = { .capture = capture,
			       .options = options,
			       .result = result,
			       .terms = run_terms_of(options->limits),
			       .total = options->repeats * arrlenu(options->commands) };
	/* A timeout alone makes do with the processes that the capture knows. */
	int failure = goal_is_set(&options->limits.goal) ? tree_stop_check(error) : 0;

	*result = (struct batch_result){ 0 };
	if (failure)
		return failure;
	if (adopts_orphans(options)) {
		set_adoption(&batch, true);
		batch.has_inherited_children = reap_orphans(&batch);
	}
	for (size_t index = 0; options->is_cold && index < arrlenu(options->commands); index++)
		arrput(batch.cold_starts, ((struct cold_start){ .arming = options->arming }));
	failure = signal_relay_open(&batch.relay, error) ?: run_all(&batch, error);
	close_batch(&batch);
	return failure;
}
