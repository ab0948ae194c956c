#include "collector/report/show.h"

#include "collector/cli/command.h"
#include "collector/cli/inputs.h"

#include <unistd.h>

enum {
	OPTION_JSON = 256,
	OPTION_CALLS,
	OPTION_TREE,
	OPTION_PROGRAMS,
};

static int run(int count, char **arguments)
{
	struct show_options options = { .columns = terminal_columns(STDOUT_FILENO) };
	bool wants_json = false;
	struct trace_set set;
	struct error error;
	int result;

	for (int option; (option = next_option(count, arguments)) != -1;) {
		if (option == OPTION_JSON)
			wants_json = true;
		else if (option == OPTION_CALLS)
			options.lists_calls = true;
		else
			options.view = option == OPTION_TREE ? VIEW_TREE : VIEW_PROGRAMS;
	}
	if (count - optind > 1)
		exit_for_usage("show takes one file; join several with `onset merge`");
	trace_set_init(&set);
	result = inputs_read(arguments + optind, count - optind,
			     options.lists_calls ? READ_ALL : READ_CALL_COUNTS, &set, &error);
	if (!result && wants_json)
		show_json(stdout, &set, options.lists_calls);
	else if (!result)
		show_text(stdout, &set, &options);
	trace_set_free(&set);
	return result ? report_error(&error) : EXIT_SUCCESS;
}

const struct command show_command = {
	.name = "show",
	.summary = "print a trace's processes, and what is missing from it",
	.help = "usage: onset show [OPTIONS] [FILE]\n"
		"\n"
		"Prints the process tree of FILE (default " DEFAULT_TRACE "), with times, exit\n"
		"statuses and functions called, and what was lost, skipped or not probed.\n"
		"A trace of more than 200 program images is grouped by program.\n"
		"\n"
		"  --calls       list every first call, in order\n"
		"  --json        print JSON\n"
		"  --tree        print the tree, however long it is\n"
		"  --programs    group by program, however short it is\n"
		"\n"
		"example:\n"
		"  onset show --calls a.onset | less\n",
	.short_options = ":h",
	.long_options = (const struct option[]){ { "json", no_argument, NULL, OPTION_JSON },
						 { "calls", no_argument, NULL, OPTION_CALLS },
						 { "tree", no_argument, NULL, OPTION_TREE },
						 { "programs", no_argument, NULL, OPTION_PROGRAMS },
						 HELP_OPTION,
						 { 0 } },
	.run = run,
};
