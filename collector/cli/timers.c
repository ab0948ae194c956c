#include "collector/report/timers.h"

#include "collector/analysis/run_outline.h"
#include "collector/cli/command.h"
#include "collector/cli/inputs.h"
#include "collector/report/text.h"

#include <errno.h>
#include <unistd.h>

enum {
	OPTION_FORMAT = 256,
	OPTION_JSON,
	OPTION_PROGRAM,
};

static const struct format {
	const char *name;
	void (*print)(FILE *output, const struct timer_report *report);
} formats[] = { { "summary", timers_text },
		{ "json", timers_json },
		{ "llvm", timers_llvm_table },
		{ "llvm-json", timers_llvm_json } };

struct choices {
	const struct format *format;
	char *program;
	double min_percent;
};

static const struct format *find_format(const char *name)
{
	for (size_t index = 0; index < COUNT_OF(formats); index++)
		if (!strcmp(name, formats[index].name))
			return &formats[index];
	exit_for_usage("--format takes summary, json, llvm or llvm-json, not \"%s\"", name);
}

static void take_option(struct choices *choices, int option)
{
	char *end;

	if (option == OPTION_FORMAT || option == OPTION_JSON) {
		choices->format = find_format(option == OPTION_JSON ? "json" : optarg);
	} else if (option == OPTION_PROGRAM) {
		free(choices->program);
		choices->program = option_module_pattern();
	} else {
		choices->min_percent = strtod(optarg, &end);
		if (end == optarg || end[*end == '%'] || !(choices->min_percent >= 0))
			exit_for_usage("--min-share takes a percentage, such as 2.5, not \"%s\"",
				       optarg);
	}
}

static void warn_of_uncounted(const struct timer_report *report)
{
	const struct timer *first = NULL;
	uint64_t spans = 0;

	for (size_t index = 0; index < report->shown; index++) {
		spans += timer_uncounted(&report->timers->regions[index]);
		first = first ?: spans ? &report->timers->regions[index] : NULL;
	}
	if (first)
		warn_user("the counters leave out %s, first of \"%s\": those that were left open, "
			  "ended on another thread, or could not be counted",
			  format_amount(spans, "span", "spans").text,
			  trace_text(report->set, timer_label(report->set, first->region).name));
}

static void warn_of_gaps(const struct timers *timers, bool shows_open)
{
	uint32_t measured = 0;

	array_each(region, timers->regions)
		measured |= region->counters.measured;
	if (timers->events & TRACE_COUNTS_MEMORY && !(measured & 1 << COUNTER_MEMORY))
		warn_user("mem is left out: it is measured only under glibc's own malloc");
	if (timers->events & TRACE_COUNTS_INSTRUCTIONS && !(measured & 1 << COUNTER_INSTRUCTIONS))
		warn_user("instr is left out: the machine has no counter for it, or refused perf "
			  "events");
	if (timers->is_delayed)
		tell("the times leave out waits for onset to prepare binaries; `onset show` has "
		     "them");
	if (timers->left_open && !shows_open)
		warn_user("some regions were left open; `onset timers` marks them");
}

static void warn_of_failures(struct run_tally runs)
{
	if (runs.failed)
		warn_user("%s of %s failed, and counted all the same",
			  format_count(runs.failed).text,
			  format_amount(runs.all, "run", "runs").text);
}

static int report_on(const struct trace_set *set, const char *path, const struct choices *choices,
		     struct error *error)
{
	struct timers timers = timers_sum(set, choices->program);
	struct timer_report report = { set, &timers, 0, terminal_columns(STDOUT_FILENO) };
	const bool is_own_format =
		choices->format->print == timers_text || choices->format->print == timers_json;
	int result = 0;

	while (report.shown < arrlenu(timers.regions) &&
	       100 * (double)timers.regions[report.shown].figures[TIMER_SELF_NS] >=
		       choices->min_percent * (double)timers.self_ns)
		report.shown++;
	if (!timers.runs && choices->program) {
		result = error_set(error, ENODATA,
				   "%s: --program %s matches no program. `onset show` lists them.",
				   path, choices->program);
	} else if (!timers.regions && choices->format->print == timers_text) {
		puts("No regions were recorded. Use ONSET_REGION from <onset.h>, or `onset span`.");
	} else {
		choices->format->print(stdout, &report);
		fflush(stdout);
		warn_of_gaps(&timers, is_own_format);
		warn_of_uncounted(&report);
		warn_of_failures(runs_tally(set));
	}
	inputs_warn_of_loss(set);
	timers_free(&timers);
	return result;
}

static int run(int count, char **arguments)
{
	struct choices choices = { .format = formats };
	struct trace_set set;
	struct error error;
	int result;

	for (int option; (option = next_option(count, arguments)) != -1;)
		take_option(&choices, option);
	trace_set_init(&set);
	result = inputs_read_one(count, arguments, &set, &error)
			 ?: report_on(&set, arguments[optind] ?: DEFAULT_TRACE, &choices, &error);
	trace_set_free(&set);
	free(choices.program);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command timers_command = {
	.name = "timers",
	.summary = "sum the times of a trace's regions",
	.help = "usage: onset timers [OPTIONS] [FILE]\n"
		"\n"
		"Sums the regions in FILE (default " DEFAULT_TRACE
		") over its processes and runs.\n"
		"They come from ONSET_REGION in <onset.h>, and from `onset span`.\n"
		"\n"
		"  --format FORMAT      summary (the default), json, or as clang's -ftime-report:\n"
		"                       llvm and llvm-json\n"
		"  --json               the same as --format json\n"
		"  --program GLOB       only this executable, by base name or whole path\n"
		"  -p, --min-share PERCENT\n"
		"                       leave out regions with less of the self time\n"
		"\n"
		"example:\n"
		"  onset record -r 10 -- ./app && onset timers -p 1\n",
	.short_options = ":hp:",
	.long_options =
		(const struct option[]){ { "format", required_argument, NULL, OPTION_FORMAT },
					 { "json", no_argument, NULL, OPTION_JSON },
					 { "program", required_argument, NULL, OPTION_PROGRAM },
					 { "min-share", required_argument, NULL, 'p' },
					 HELP_OPTION,
					 { 0 } },
	.run = run,
};
