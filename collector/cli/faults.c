#include "collector/report/faults.h"

#include "collector/cli/command.h"
#include "collector/cli/inputs.h"

#include <errno.h>
#include <unistd.h>

enum {
	OPTION_JSON = 256,
	OPTION_ROWS,
	DEFAULT_ROWS = 10,
};

static int explain(const struct trace_set *set, const char *path, bool wants_json, size_t rows,
		   struct error *error)
{
	struct fault_report report = { set, faults_summarise(set), NULL };
	int result = 0;

	report.advice = faults_advise(set, &report.summary);
	if (!report.summary.runs)
		result =
			error_set(error, ENODATA,
				  "%s: no page faults were recorded. Record with -e faults.", path);
	else if (wants_json)
		faults_json(stdout, &report);
	else
		faults_text(stdout, &report, rows, terminal_columns(STDOUT_FILENO));
	arrfree(report.advice);
	fault_summary_free(set, &report.summary);
	return result;
}

static int run(int count, char **arguments)
{
	size_t rows = DEFAULT_ROWS;
	bool wants_json = false;
	struct trace_set set;
	struct error error;
	int result;

	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == OPTION_JSON)
			wants_json = true;
		else
			rows = option_number("--rows", 1, UINT32_MAX);
	}
	trace_set_init(&set);
	result = inputs_read_one(count, arguments, &set, &error)
			 ?: explain(&set, arguments[optind] ?: DEFAULT_TRACE, wants_json, rows,
				    &error);
	trace_set_free(&set);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command faults_command = {
	.name = "faults",
	.summary = "explain a trace's page faults, and what would cut them",
	.help = "usage: onset faults [OPTIONS] [FILE]\n"
		"\n"
		"Counts the page faults in FILE (default " DEFAULT_TRACE ") by process, section,\n"
		"symbol and phase, and ends with advice. Record them with -e faults.\n"
		"\n"
		"  --rows N    print N rows of each table (default 10)\n"
		"  --json      print JSON, with every row\n"
		"\n"
		"example:\n"
		"  onset record -e faults --cold -- ./app && onset faults\n",
	.short_options = ":h",
	.long_options = (const struct option[]){ { "json", no_argument, NULL, OPTION_JSON },
						 { "rows", required_argument, NULL, OPTION_ROWS },
						 HELP_OPTION,
						 { 0 } },
	.run = run,
};
