/* Picks the command. */
#include "collector/cli/command.h"
#include "formats/containers.h"

#include <stdio.h>
#include <string.h>

static const struct command *const commands[] = { &record_command, &show_command, &merge_command,
						  &order_command, &mark_command };

static void print_help(FILE *output)
{
	fputs("usage: onset COMMAND [OPTIONS]\n"
	      "\n"
	      "Records which functions each process of a command calls first, and turns that\n"
	      "into a function order that makes the program start faster.\n"
	      "\n",
	      output);
	for (size_t index = 0; index < COUNT_OF(commands); index++)
		fprintf(output, "  %-8s %s\n", commands[index]->name, commands[index]->summary);
	fputs("\n"
	      "`onset COMMAND --help` describes one, and `onset --version` prints the version.\n"
	      "\n"
	      "example:\n"
	      "  onset record -- gcc -O2 hello.c && onset show\n",
	      output);
}

static const struct command *find_command(const char *name)
{
	for (size_t index = 0; index < COUNT_OF(commands); index++)
		if (!strcmp(name, commands[index]->name))
			return commands[index];
	exit_for_usage("there is no %s \"%s\"", *name == '-' ? "option" : "command", name);
}

int main(int count, char **arguments)
{
	/* One write for each line, so that parallel wrappers do not interleave their words. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (count < 2) {
		print_help(stderr);
		return EXIT_BAD_USAGE;
	}
	if (!strcmp(arguments[1], "help") && count > 2)
		fputs(find_command(arguments[2])->help, stdout);
	else if (!strcmp(arguments[1], "help") || !strcmp(arguments[1], "--help") ||
		 !strcmp(arguments[1], "-h"))
		print_help(stdout);
	else if (!strcmp(arguments[1], "--version") || !strcmp(arguments[1], "-V"))
		puts("onset " ONSET_VERSION);
	else
		return command_run(find_command(arguments[1]), count - 1, arguments + 1);
	return fflush(stdout) ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}
