#include "collector/report/explain.h"

#include "collector/cli/command.h"
#include "collector/cli/ending.h"
#include "collector/cli/goal_options.h"
#include "collector/cli/inputs.h"
#include "collector/cli/record_job.h"
#include "formats/model/event_kinds.h"

#include <errno.h>
#include <unistd.h>

enum {
	OPTION_JSON = 256,
	OPTION_ROWS,
	OPTION_COLD,
	OPTION_EVICT,
	DEFAULT_ROWS = 8,
};

struct question {
	struct record_job job;
	const char *file;
	bool wants_json, has_run_options;
	size_t rows;
};

static void take_run_option(struct record_job *job, int option)
{
	struct batch_options *batch = &job->recording.batch;

	if (option == 'o')
		job->path = option_output("is for the explanation");
	else if (option == 'r')
		batch->repeats = option_number("-r", 1, BATCH_MAX_RUNS);
	else if (option == OPTION_EVICT)
		job->evicted_path = optarg;
	else
		take_goal_option(&batch->limits, option);
	batch->is_cold |= option == OPTION_COLD || option == OPTION_EVICT;
}

static void take_options(struct question *question, int count, char **arguments)
{
	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == OPTION_OPERAND && question->file)
			exit_for_usage("explain takes one file, or a command after --");
		if (option == OPTION_OPERAND) {
			question->file = optarg;
		} else if (option == OPTION_JSON) {
			question->wants_json = true;
		} else if (option == OPTION_ROWS) {
			question->rows = option_number("--rows", 1, UINT32_MAX);
		} else {
			take_run_option(&question->job, option);
			question->has_run_options = true;
		}
	}
	if (question->file && optind < count)
		exit_for_usage("explain takes a file or a command, not both; -o names the trace");
	if (question->has_run_options && optind == count)
		exit_for_usage("that option is for running a command, which goes after --");
	check_goal_options(&question->job.recording.batch.limits);
}

static int explain(const struct question *question, const char *path, struct error *error)
{
	struct time_report report = { 0 };
	struct trace_set set;
	int result;

	trace_set_init(&set);
	result = inputs_read((char *[]){ (char *)path }, 1, READ_ALL, &set, error);
	if (!result) {
		inputs_warn_of_loss(&set);
		report = time_report_of(&set);
	}
	if (!result && !report.explanation.runs)
		result = error_set(error, ENODATA,
				   "%s: no waits were recorded. Record with -e time, or run `onset "
				   "explain -- COMMAND`.",
				   path);
	else if (!result && question->wants_json)
		explain_json(stdout, &report);
	else if (!result)
		explain_text(stdout, &report, question->rows, terminal_columns(STDOUT_FILENO));
	time_report_free(&report);
	trace_set_free(&set);
	return result;
}

static int run(int count, char **arguments)
{
	struct question question = { record_job_new(events_of_time() | TRACE_COUNTS_CPU),
				     .rows = DEFAULT_ROWS };
	struct record_job *job = &question.job;
	struct error error;
	int result = 0, stop_signal;

	take_options(&question, count, arguments);
	job->recording.options.discards_output = job->is_summarised_later = true;
	if (optind < count)
		result = record_job_run(job, arguments + optind, &error);
	stop_signal = job->recording.result.stop_signal;
	if (!result && (optind == count || job->written_path))
		result = explain(&question, job->written_path ?: question.file ?: DEFAULT_TRACE, &error);
	record_job_free(job);
	fflush(stdout);
	if (result)
		return report_error(&error);
	return stop_signal ? end_by_signal(stop_signal) : EXIT_SUCCESS;
}

const struct command explain_command = {
	.name = "explain",
	.summary = "say why a command starts slowly, and what to change",
	.help = "usage: onset explain [OPTIONS] -- COMMAND [ARGUMENT...]\n"
		"       onset explain [--json] [--rows N] [FILE]\n"
		"\n"
		"Runs the command without input or output, and says where its wall time went,\n"
		"across all its threads and processes. Without a command it explains FILE\n"
		"(default " DEFAULT_TRACE "), which was recorded with -e time.\n"
		"\n"
		"  --rows N             print the N largest causes (default 8)\n"
		"  --json               print JSON, with every cause and the critical path\n"
		"  -o, --output FILE    where to keep the trace (default " DEFAULT_TRACE ")\n"
		"  -r, --runs N         run it N times, and give means\n"
		"  --cold               evict the program and its files before each run\n"
		"  --evict LIST         the same, with all the files of this prefetch list\n"
		"  --until MARK         end the run at this mark, and stop the command\n"
		"  --until-output TEXT  the same, when it has written this text\n"
		"  --terminal           with that: give it a terminal, so that it does not buffer\n"
		"  --timeout SECONDS    end a run that takes longer\n"
		"\n"
		"example:\n"
		"  onset explain -- gcc -O2 hello.c\n",
	.short_options = "-:ho:r:",
	.long_options = (const struct option[]){ { "json", no_argument, NULL, OPTION_JSON },
						 { "rows", required_argument, NULL, OPTION_ROWS },
						 { "output", required_argument, NULL, 'o' },
						 { "runs", required_argument, NULL, 'r' },
						 { "cold", no_argument, NULL, OPTION_COLD },
						 { "evict", required_argument, NULL, OPTION_EVICT },
						 GOAL_OPTIONS,
						 HELP_OPTION,
						 { 0 } },
	.run = run,
};
