#include "collector/cli/command.h"
#include "collector/cli/inputs.h"
#include "collector/report/difference.h"

#include <errno.h>
#include <unistd.h>

enum {
	OPTION_JSON = 256,
	OPTION_ROWS,
	OPTION_PROGRAM,
	DEFAULT_ROWS = 20,
};

static int print_difference(const struct trace_set *sets, char **paths, const char *program,
			    bool wants_json, size_t rows, struct error *error)
{
	struct difference difference = difference_find(sets, program);
	int result = 0;

	for (int side = 0; side < SIDE_COUNT && !result; side++) {
		if (program && !difference.timers[side].runs)
			result = error_set(
				error, ENODATA,
				"%s: --program %s matches no program. `onset show` lists them.",
				paths[side], program);
		inputs_warn_of_loss(&sets[side]);
		inputs_warn_of_coverage(difference.newcomers.poorly_covered[side],
					"more functions may have joined or left");
	}
	if (!result && wants_json)
		difference_json(stdout, &difference);
	else if (!result)
		difference_text(stdout, &difference, rows, terminal_columns(STDOUT_FILENO));
	difference_free(&difference);
	return result;
}

static int run(int count, char **arguments)
{
	struct trace_set sets[SIDE_COUNT];
	size_t rows = DEFAULT_ROWS;
	bool wants_json = false;
	char *program = NULL;
	struct error error;
	int result = 0;

	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == OPTION_JSON) {
			wants_json = true;
		} else if (option == OPTION_ROWS) {
			rows = option_number("--rows", 1, UINT32_MAX);
		} else {
			free(program);
			program = option_module_pattern();
		}
	}
	if (count - optind != SIDE_COUNT)
		exit_for_usage("diff takes two files: the base and the change");
	for (int side = 0; side < SIDE_COUNT; side++) {
		trace_set_init(&sets[side]);
		result = result
				 ?: inputs_read(arguments + optind + side, 1, READ_ALL, &sets[side],
						&error);
	}
	result = result
			 ?: print_difference(sets, arguments + optind, program, wants_json, rows,
					     &error);
	for (int side = 0; side < SIDE_COUNT; side++)
		trace_set_free(&sets[side]);
	free(program);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show how time, regions and first calls changed between two traces",
	.help = "usage: onset diff [OPTIONS] BASE CHANGE\n"
		"\n"
		"Lists the change for each run in every region and activity, largest first, and\n"
		"the programs, libraries and functions that joined or left start-up. It needs\n"
		"several runs in each file to tell a change from noise. For two traces from\n"
		"`onset explain`, it starts with the causes of wall time that changed.\n"
		"\n"
		"  --program GLOB    only this executable, by base name or whole path\n"
		"  --rows N          print N rows of each list (default 20)\n"
		"  --json            print JSON, with every row\n"
		"\n"
		"example:\n"
		"  onset record -r 10 -o new.onset -- ./app && onset diff old.onset new.onset\n",
	.short_options = ":h",
	.long_options =
		(const struct option[]){ { "json", no_argument, NULL, OPTION_JSON },
					 { "rows", required_argument, NULL, OPTION_ROWS },
					 { "program", required_argument, NULL, OPTION_PROGRAM },
					 HELP_OPTION,
					 { 0 } },
	.run = run,
};
