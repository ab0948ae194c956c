#include "collector/cli/command.h"
#include "collector/cli/compare_gate.h"
#include "collector/cli/compare_options.h"
#include "collector/cli/compare_warnings.h"
#include "collector/cli/destination.h"
#include "collector/cli/ending.h"
#include "collector/cli/progress.h"
#include "collector/export/comparison_csv.h"
#include "collector/report/comparison_report.h"

#include <errno.h>

static const char *value_for(const char **values, size_t index)
{
	return values ? values[arrlenu(values) > 1 ? index : 0] : NULL;
}

static int add_entry(struct benchmark *benchmark, const struct compare_options *options,
		     size_t index, struct error *error)
{
	const char *shell = options->shell ?: DEFAULT_SHELL;
	struct benchmark_entry *entry = arraddnptr(benchmark->entries, 1);

	*entry = (struct benchmark_entry){ .name = index < arrlenu(options->names)
							   ? options->names[index]
							   : options->commands[index] };
	return command_line_open(&entry->command, options->commands[index], options->shell, error) ?:
	       command_line_open(&entry->prepare, value_for(options->prepares, index), shell, error) ?:
	       command_line_open(&entry->setup, value_for(options->setups, index), shell, error) ?:
	       command_line_open(&entry->cleanup, value_for(options->cleanups, index), shell, error);
}

static void on_progress(void *line, uint64_t finished, uint64_t failed, uint64_t total)
{
	progress_update(line, &(struct batch_progress){
				      .finished = finished, .failed = failed, .total = total });
}

static int measure(struct benchmark *benchmark, const struct compare_options *options,
		   struct error *error)
{
	struct progress_line progress;
	int result = 0;

	for (size_t index = 0; index < arrlenu(options->commands) && !result; index++)
		result = add_entry(benchmark, options, index, error);
	progress_init(&progress, !options->benchmark.shows_output);
	benchmark->options.on_progress = on_progress;
	benchmark->options.context = &progress;
	result = result ?: benchmark_run(benchmark, error);
	benchmark->options.context = NULL;
	progress_erase(&progress);
	if (result || !benchmark->failure.line)
		return result;
	compare_describe_failure(benchmark, error);
	return -ECANCELED;
}

static bool is_standard_output(const char *path)
{
	return path && !strcmp(path, "-");
}

/* Finds out before the runs that their results could not be saved. */
static int try_export(const char *path, struct error *error)
{
	struct output_file file;
	const int result = destination_spare_trace(path, error)
				   ?: output_open(&file, path, OUTPUT_REPLACE, error);

	if (!result)
		output_close(&file, -ECANCELED, error);
	return result;
}

struct conclusion {
	struct comparison comparison;
	struct gate_check *checks; /* an array */
};

static void print_json(FILE *output, const void *context)
{
	const struct conclusion *conclusion = context;

	comparison_print_json(output, &conclusion->comparison, conclusion->checks);
}

static void print_csv(FILE *output, const void *context)
{
	comparison_print_csv(output, &((const struct conclusion *)context)->comparison);
}

static int export(const char *path, enum compare_export format, const struct conclusion *conclusion,
		  struct error *error)
{
	/* Again, since one of the commands may have left a trace there. */
	return destination_spare_trace(path, error)
		       ?: destination_write(path, format == EXPORT_JSON ? print_json : print_csv,
					    conclusion, error);
}

/* Returns the exit status. */
static int report(const struct benchmark *benchmark, const struct compare_options *options)
{
	struct conclusion conclusion = { .comparison = benchmark_conclude(
						 benchmark, options->confidence, options->shell) };
	FILE *output = is_standard_output(options->exports[EXPORT_JSON]) ||
				       is_standard_output(options->exports[EXPORT_CSV])
			       ? stderr
			       : stdout;
	struct error error;
	int status;

	conclusion.checks = gate_judge(&conclusion.comparison, options->limits);
	comparison_print_text(output, &conclusion.comparison, terminal_columns(fileno(output)));
	fflush(output);
	compare_warn(benchmark, &conclusion.comparison);
	status = compare_gate_tell(conclusion.checks);
	for (enum compare_export format = 0; format < EXPORT_COUNT; format++)
		if (options->exports[format] &&
		    export(options->exports[format], format, &conclusion, &error))
			status = report_error(&error);
	/* A signal that ended the runs is raised again, and would lose what is buffered. */
	fflush(stdout);
	arrfree(conclusion.checks);
	benchmark_free_conclusion(&conclusion.comparison);
	return status;
}

static int run(int count, char **arguments)
{
	struct compare_options options;
	struct benchmark benchmark;
	struct launcher launcher;
	struct error error;
	int result, status = EXIT_SUCCESS;

	compare_options_parse(&options, count, arguments);
	launcher_init(&launcher);
	benchmark = (struct benchmark){ .options = options.benchmark, .launcher = &launcher };
	result = compare_gate_check_machine(options.limits, &error);
	for (enum compare_export format = 0; format < EXPORT_COUNT && !result; format++)
		if (options.exports[format] && !is_standard_output(options.exports[format]))
			result = try_export(options.exports[format], &error);
	result = result ?: measure(&benchmark, &options, &error);
	/* The rounds before a failure or a signal are as good as any. */
	if (benchmark.rounds)
		status = report(&benchmark, &options);
	if (result)
		status = report_error(&error);
	benchmark_free(&benchmark);
	compare_options_free(&options);
	return benchmark.runner.relay.first_fatal
		       ? end_by_signal(benchmark.runner.relay.first_fatal)
		       : status;
}

const struct command compare_command = {
	.name = "compare",
	.summary = "time commands side by side, and say which is faster",
	.help = compare_help,
	.short_options = compare_short_options,
	.long_options = compare_long_options,
	.run = run,
};
