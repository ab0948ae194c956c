#include "collector/compare/runner.h"

#include "collector/compare/file_discovery.h"
#include "collector/launch/tree_stop.h"
#include "collector/os/helper.h"
#include "collector/prefetch/tracer.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Shared with the child, and read only once that has exited. */
struct runner_report {
	bool is_whole;
	int result;
	struct timed_outcome outcome;
	struct error error;
};

struct job {
	struct timed_run run;
	struct runner_report *report;
	int (*work)(void *job);
	int list_fd; /* for what it learns of files */
};

int runner_open(struct runner *runner, struct error *error)
{
	void *report;
	int result;

	*runner = (struct runner){ 0 };
	result = signal_relay_open(&runner->relay, error);
	if (result)
		return result;
	signal_witness_start(&runner->relay.witness);
	report = mmap(NULL, sizeof(*runner->report), PROT_READ | PROT_WRITE,
		      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (report == MAP_FAILED)
		return error_set(error, errno, "cannot set up the runs: %s. Check `ulimit -a`.",
				 strerror(errno));
	runner->report = report;
	return tree_stop_check(error);
}

void runner_close(struct runner *runner)
{
	if (runner->report)
		munmap(runner->report, sizeof(*runner->report));
	signal_relay_close(&runner->relay);
}

bool runner_is_stopped(struct runner *runner)
{
	signal_relay_drain(&runner->relay);
	return runner->relay.first_fatal;
}

static int finish(struct runner_report *report, int result)
{
	report->result = result;
	report->is_whole = true;
	return 0;
}

static int measure(void *context)
{
	const struct job *job = context;
	struct runner_report *report = job->report;

	return finish(report, timed_run_measure(&job->run, &report->outcome, &report->error));
}

static int discover(void *context)
{
	const struct job *job = context;
	struct runner_report *report = job->report;

	return finish(report, file_discovery_run(&job->run, job->list_fd, &report->outcome,
						 &report->error));
}

static int trace(void *context)
{
	const struct job *job = context;
	struct runner_report *report = job->report;
	struct file_use use = { 0 };
	const int result = tracer_run(measure, context, &use, &report->error);

	if (result)
		return finish(report, result);
	report->is_whole &= file_use_send(&use, job->list_fd);
	return 0;
}

static int run_job(struct runner *runner, struct job job, struct timed_outcome *outcome,
		   struct error *error)
{
	struct runner_report *report = runner->report;
	struct helper child;
	int result;

	*outcome = (struct timed_outcome){ .ending = ENDED_BY_SIGNAL };
	/* A child that started now would miss a signal that the group has had already. */
	if (signal_relay_drain(&runner->relay))
		return 0;
	job.report = report;
	report->is_whole = false;
	result = helper_start(&child, "onset-run", NULL, job.work, &job);
	if (result)
		return error_set(error, -result, "cannot start a process: %s. Check `ulimit -u`.",
				 strerror(-result));
	signal_relay_wait(&runner->relay, child.pid, child.pidfd);
	helper_join(&child);
	if (!report->is_whole)
		return error_set(
			error, ECHILD,
			"%s: onset's process that timed it was killed. Check that the command "
			"does not signal its parent.",
			job.run.arguments[0]);
	*outcome = report->outcome;
	runner->relay.first_fatal = runner->relay.first_fatal ?: outcome->stop_signal;
	if (report->result)
		*error = report->error;
	return report->result;
}

int runner_time(struct runner *runner, const struct timed_run *run, struct timed_outcome *outcome,
		struct error *error)
{
	return run_job(runner, (struct job){ *run, .work = measure }, outcome, error);
}

static int open_list(int *fd, struct error *error)
{
	*fd = memfd_create("onset-files", MFD_CLOEXEC);
	if (*fd < 0)
		return error_set(error, errno, "cannot list a run's files: %s. Check `ulimit -n`.",
				 strerror(errno));
	return 0;
}

int runner_trace(struct runner *runner, const struct timed_run *run, struct file_use *use,
		 struct timed_outcome *outcome, struct error *error)
{
	struct job job = { *run, .work = trace };
	int result = open_list(&job.list_fd, error);

	if (result)
		return result;
	result = run_job(runner, job, outcome, error);
	file_use_receive(use, job.list_fd);
	close(job.list_fd);
	return result;
}

int runner_discover_files(struct runner *runner, const struct timed_run *run,
			  struct program_files *files, struct timed_outcome *outcome,
			  struct error *error)
{
	struct job job = { *run, .work = discover };
	int result = open_list(&job.list_fd, error);

	if (result)
		return result;
	result = run_job(runner, job, outcome, error);
	file_discovery_read(job.list_fd, files);
	close(job.list_fd);
	return result;
}
