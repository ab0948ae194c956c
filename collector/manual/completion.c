/* scripts/packaging/onset.bash.in says what each variable means. */
#include "collector/cli/choices.h"
#include "collector/cli/commands.h"
#include "collector/manual/manual.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

static void print_choices(FILE *output, const char *const *choices)
{
	fputs("choices='", output);
	for (; choices && *choices; choices++)
		fprintf(output, "%s%s", *choices, choices[1] ? " " : "");
	fputs("' ;;\n", output);
}

static bool has_letter(const struct command *command, const struct option *option)
{
	return option->val <= CHAR_MAX && isalnum(option->val) &&
	       strchr(command->short_options, option->val);
}

static void print_command(FILE *output, const struct command *command)
{
	fprintf(output, "\t%s) options='", command->name);
	for (const struct option *option = command->long_options; option->name; option++)
		fprintf(output, "--%s ", option->name);
	for (const char *letter = command->short_options; *letter; letter++)
		if (isalnum(*letter))
			fprintf(output, "-%c ", *letter);
	fprintf(output, "' wraps=%s ", command->wraps_a_command ? "yes" : "no");
	print_choices(output, choices_of(command->name, ""));
	for (const struct option *option = command->long_options; option->name; option++) {
		if (option->has_arg != required_argument)
			continue;
		fprintf(output, "\t'%s --%s'", command->name, option->name);
		if (has_letter(command, option))
			fprintf(output, " | '%s -%c'", command->name, option->val);
		fputs(") ", output);
		print_choices(output, choices_of(command->name, option->name));
	}
}

void completion_print_cases(FILE *output)
{
	fputs("\t'') options='--help --version' choices='help", output);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(output, " %s", (*command)->name);
	fputs("' ;;\n", output);
	for (const struct command *const *command = commands; *command; command++)
		print_command(output, *command);
}
