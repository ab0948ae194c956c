#include "collector/cli/choices.h"

#include "formats/base/containers.h"

#include "collector/export/csv.h"
#include "formats/model/event_kinds.h"
#include <stdbool.h>
#include <string.h>

/* A test checks these against what each command takes. */
static const struct {
	const char *command, *option;
	const char *words[8];
} options[] = {
	{ "record", "counters", { "cpu", "mem", "instr", "none" } },
	{ "merge", "failure-mode", { "any", "all" } },
	{ "order", "linker", { "lld", "gold", "bfd" } },
	{ "order", "kernel", { "any" } }, /* or a version */
	{ "link", "kernel", { "any" } },
	{ "timers", "format", { "summary", "json", "llvm", "llvm-json" } },
	{ "export", "format", { "chrome", "csv" } },
	{ "cache", "", { "list", "clear" } }, /* its operand */
};

static const char *const *event_choices(void)
{
	static const char **words;

	array_clear(words);
	event_kinds_each(kind)
		if (kind->run_flag)
			arrput(words, kind->name);
	arrput(words, "time");
	arrput(words, "none");
	arrput(words, NULL);
	return words;
}

static const char *const *table_choices(void)
{
	static const char **words;
	struct csv_table *tables = csv_tables();

	array_clear(words);
	array_each(table, tables)
		arrput(words, table->name);
	arrput(words, NULL);
	arrfree(tables);
	return words;
}

const char *const *choices_of(const char *command, const char *option)
{
	if (!strcmp(command, "record") && !strcmp(option, "events"))
		return event_choices();
	if (!strcmp(command, "export") && !strcmp(option, "table"))
		return table_choices();
	for (size_t index = 0; index < COUNT_OF(options); index++)
		if (!strcmp(command, options[index].command) &&
		    !strcmp(option, options[index].option))
			return options[index].words;
	return NULL;
}

struct choice_words choices_in_words(const char *command, const char *option)
{
	const char *const *first = choices_of(command, option);
	struct choice_words words = { "" };

	for (const char *const *choice = first; *choice; choice++) {
		const size_t used = strlen(words.text);

		snprintf(words.text + used, sizeof(words.text) - used, "%s%s",
			 choice == first ? ""
			 : choice[1]	 ? ", "
					 : " or ",
			 *choice);
	}
	return words;
}

static bool is_choice(const char *const *choices, const char *word, size_t length)
{
	for (; *choices; choices++)
		if (strlen(*choices) == length && !strncmp(*choices, word, length))
			return true;
	return false;
}

struct nearest choices_nearest(const char *const *choices, const char *list)
{
	size_t length = strcspn(list, ",");
	struct nearest nearest;

	while (*list && is_choice(choices, list, length)) {
		list += length + (list[length] == ',');
		length = strcspn(list, ",");
	}
	nearest = nearest_to(list, length);
	for (; *choices; choices++)
		nearest_consider(&nearest, "", *choices);
	return nearest;
}
