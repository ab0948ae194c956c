#include "collector/cli/commands.h"

#include "collector/report/text.h"
#include "formats/base/containers.h"

const struct command *const commands[] = { &explain_command,
					   &record_command,
					   &show_command,
					   &merge_command,
					   &order_command,
					   &link_command,
					   &prefetch_command,
					   &faults_command,
					   &compare_command,
					   &timers_command,
					   &diff_command,
					   &report_command,
					   &export_command,
					   &mark_command,
					   &span_command,
					   &doctor_command,
					   &prepare_command,
					   &cache_command,
					   NULL };

char *commands_help(void)
{
	char *help = memory_format(
		"usage: onset COMMAND [OPTIONS]\n"
		"\n"
		"Records which functions each process of a command calls first, and turns that\n"
		"into a function order that makes the program start faster.\n");

	for (const struct command *const *command = commands; *command; command++) {
		char *line = memory_format("  %-8s  %s", (*command)->name, (*command)->summary);

		text_append(&help, "\n", line);
		free(line);
	}
	text_append(
		&help, "\n\n",
		"`onset COMMAND --help` describes one, and `onset --version` prints the version.\n"
		"\n"
		"example:\n"
		"  onset record -- gcc -O2 hello.c && onset show\n");
	return help;
}
