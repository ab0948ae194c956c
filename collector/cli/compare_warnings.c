#include "collector/cli/compare_warnings.h"

#include "collector/cli/command.h"
#include "collector/cli/start_up_messages.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"

#include <sys/wait.h>

enum {
	FEWEST_FOR_OUTLIERS = 5
};

static void warn_of_count(const char *name, uint64_t count, const char *what)
{
	if (count)
		warn_user("%s: %s %s", name, format_amount(count, "run", "runs").text, what);
}

static void warn_of_outliers(const struct benchmark *benchmark,
			     const struct compared_command *command)
{
	const struct benchmark_options *options = &benchmark->options;
	const struct outliers *outliers = &command->outliers;

	if (!outliers->count || benchmark->rounds < FEWEST_FOR_OUTLIERS)
		return;
	warn_user("%s: %s among %s runs, whose median is %s. %s", command->name,
		  format_amount(outliers->count, "outlier", "outliers").text,
		  format_count(benchmark->rounds).text,
		  format_duration((uint64_t)(command->summaries[FIGURE_WALL].median * 1e9)).text,
		  outliers->has_slow_first && !options->warmups && !options->is_cold
			  ? "The first run was slow, as when it fills caches; use -w 1 or --cold."
			  : "Other programs may have disturbed them; try a quieter machine.");
}

static void warn_of_entry(const struct benchmark *benchmark, const struct benchmark_entry *entry,
			  const struct compared_command *command)
{
	warn_of_count(command->name, entry->failed, "failed, and counted all the same");
	warn_of_count(command->name, entry->timed_out, "timed out, and counted until then");
	warn_of_count(command->name, entry->left_processes,
		      "left processes running, which are not measured and may slow later runs");
	if (entry->missed) {
		char *goal = describe_goal(&benchmark->options.limits.goal);

		warn_user("%s: %s ended before %s, and counted in full", command->name,
			  format_amount(entry->missed, "run", "runs").text, goal);
		free(goal);
	}
	warn_of_stopping(entry->killed, entry->survivors);
	warn_of_outliers(benchmark, command);
}

void compare_warn(const struct benchmark *benchmark, const struct comparison *comparison)
{
	const size_t count = arrlenu(benchmark->entries);

	for (size_t index = 0; index < count; index++) {
		const struct benchmark_entry *entry = &benchmark->entries[index];

		warn_of_entry(benchmark, entry, &comparison->commands[index]);
		warn_of_warmth(&entry->tally, comparison->commands[index].name, index + 1 < count);
	}
	if (!comparison->is_complete)
		warn_user("stopped after %s of %s rounds", format_count(benchmark->rounds).text,
			  format_count(benchmark->planned_rounds).text);
	if (count > 1 && benchmark->rounds == 1)
		warn_user("one run cannot show a difference; use -r 10 or more");
}

char *describe_failed_run(const struct timed_outcome *outcome, const struct run_limits *limits)
{
	char *goal, *ending;

	if (outcome->ending == ENDED_BY_TIMEOUT)
		return memory_format("timed out after %s",
				     format_time_limit(limits->timeout_ns).text);
	if (WIFSIGNALED(outcome->status))
		return memory_format("was ended by %s",
				     format_signal(WTERMSIG(outcome->status)).text);
	if (outcome->status)
		return memory_format("failed with status %d%s", WEXITSTATUS(outcome->status),
				     WEXITSTATUS(outcome->status) == EXIT_NOT_FOUND
					     ? " (command not found)"
					     : "");
	goal = describe_goal(&limits->goal);
	ending = memory_format("ended before %s", goal);
	free(goal);
	return ending;
}

void compare_describe_failure(const struct benchmark *benchmark, struct error *error)
{
	char *ending = describe_failed_run(&benchmark->failure.outcome, &benchmark->options.limits);

	error_set(error, 0, "%s: it %s. Use --show-output to see why%s.",
		  benchmark->failure.line->text, ending,
		  benchmark->failure.is_measured ? ", or -i to measure it anyway" : "");
	free(ending);
}
