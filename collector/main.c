/* Picks the command. */
#include "collector/cli/commands.h"
#include "collector/cli/help.h"
#include "collector/cli/spelling.h"

#include <stdlib.h>
#include <string.h>

__attribute__((noreturn)) static void exit_for_unknown_command(const char *name)
{
	const char *bare = name + strspn(name, "-");
	struct nearest nearest = nearest_to(bare, strlen(bare));

	for (const struct command *const *command = commands; *command; command++)
		nearest_consider(&nearest, "", (*command)->name);
	nearest_consider(&nearest, "--", "help");
	nearest_consider(&nearest, "--", "version");
	exit_for_usage("there is no %s \"%s\"%s", *name == '-' ? "option" : "command", name,
		       nearest.question);
}

static const struct command *find_command(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp(name, (*command)->name))
			return *command;
	exit_for_unknown_command(name);
}

static bool asks_for_help(const char *word)
{
	return !strcmp(word, "help") || !strcmp(word, "--help") || !strcmp(word, "-h");
}

static void print_overview(FILE *output)
{
	char *help = commands_help();

	help_print(output, help);
	free(help);
}

int main(int count, char **arguments)
{
	/* One write for each line, so that parallel wrappers do not interleave their words. */
	setvbuf(stderr, NULL, _IOLBF, 0);
	if (count < 2) {
		print_overview(stderr);
		return EXIT_BAD_USAGE;
	}
	if (asks_for_help(arguments[1]) && count > 2 && !asks_for_help(arguments[2]))
		help_print(stdout, find_command(arguments[2])->help);
	else if (asks_for_help(arguments[1]))
		print_overview(stdout);
	else if (!strcmp(arguments[1], "--version") || !strcmp(arguments[1], "-V"))
		puts("onset " ONSET_VERSION);
	else
		return command_run(find_command(arguments[1]), count - 1, arguments + 1);
	return flush_output(EXIT_SUCCESS);
}
