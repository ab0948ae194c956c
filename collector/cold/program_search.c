#include "collector/cold/program_search.h"

#include "collector/analysis/module_match.h"
#include "collector/cold/data_files.h"
#include "collector/launch/launcher.h"
#include "collector/launch/shell_words.h"
#include "collector/os/process_facts.h"
#include "formats/base/containers.h"
#include "formats/prefetch/list.h"

#include <string.h>

/* Words of the shell, and programs, that are followed by the command that they run. */
#define KEYWORDS " ! { if then elif else while until do exec command "
#define WRAPPERS                                                                                   \
	" env nice ionice nohup setsid stdbuf taskset chrt setarch time "                          \
	"timeout " PREFETCH_LAUNCHER " "
/* Programs of these names exist, but a shell does not run them. */
#define BUILTINS " true false echo printf test [ kill pwd "
#define SPLIT_OPTION "--split-string="

enum {
	SEARCHED_SCRIPT_SIZE = 256 << 10,
	DEEPEST_NESTING = 16, /* a script can be its own interpreter */
};

struct search {
	struct program_files *files; /* or NULL, and then the handler gets the programs */
	program_handler *handler;
	void *context;
	int depth;
};

static void search_command(struct search search, const char *path, char *const *arguments);
static void search_wrapped(struct search search, bool is_env, char *const *arguments);

/* Returns whether the first word names a program. */
static bool search_named_command(struct search search, char *const *words)
{
	struct error unused;
	char *path;
	const bool exists = !launcher_find(words[0], &path, &unused);

	if (exists)
		search_command(search, path, words);
	free(path);
	return exists;
}

static void search_shell_text(struct search search, const char *text)
{
	struct shell_text parsed = shell_text_parse(text);

	array_each(command, parsed.commands) {
		char **words = *command;

		while (*words && (is_word_among(*words, KEYWORDS) || strchr(*words, '=')))
			words++;
		if (*words && !is_word_among(*words, BUILTINS))
			search_named_command(search, words);
	}
	shell_text_free(&parsed);
}

static void search_shell_script(struct search search, const char *path)
{
	struct program_file *script = search.files ? program_files_add(search.files, path) : NULL;
	char *text;

	if (!script || script->is_searched)
		return;
	script->is_searched = true;
	text = memory_resize(NULL, SEARCHED_SCRIPT_SIZE);
	read_small_file(script->path, text, SEARCHED_SCRIPT_SIZE);
	search_shell_text(search, text);
	free(text);
}

/* `arguments` are those after the shell's own name. */
static void search_shell_arguments(struct search search, char *const *arguments)
{
	bool has_text = false;

	for (; *arguments && **arguments == '-'; arguments++)
		has_text |= (*arguments)[1] != '-' && strchr(*arguments, 'c');
	if (*arguments && has_text)
		search_shell_text(search, *arguments);
	else if (*arguments)
		search_shell_script(search, *arguments);
}

/* `env -S TEXT` splits the text into words, which lets a #! line have several. */
static bool search_split_option(struct search search, char *const *arguments)
{
	const char *option = *arguments, *text = NULL;
	char **words;

	if (!strncmp(option, SPLIT_OPTION, strlen(SPLIT_OPTION)))
		text = option + strlen(SPLIT_OPTION);
	else if (*option == '-' && option[1 + strspn(option + 1, "iv")] == 'S')
		text = strchr(option, 'S') + 1;
	if (text && !*text)
		text = *++arguments;
	words = text ? shell_words_split(text) : NULL;
	if (!words)
		return false;
	(void)arrpop(words);
	while (*++arguments)
		arrput(words, memory_format("%s", *arguments));
	arrput(words, NULL);
	search_wrapped(search, true, words);
	shell_words_free(words);
	return true;
}

/* The first of a wrapper's arguments that names a program is taken for its command. */
static void search_wrapped(struct search search, bool is_env, char *const *arguments)
{
	while (*arguments && !(is_env && search_split_option(search, arguments)) &&
	       !search_named_command(search, arguments))
		arguments++;
}

static void search_command(struct search search, const char *path, char *const *arguments)
{
	char **command;

	if (++search.depth > DEEPEST_NESTING)
		return;
	command = script_command(path);
	if (!search.handler)
		program_files_add_program(search.files, path);
	else if (!command)
		search.handler(search.context, path);
	if (command)
		search_command(search, command[0], command);
	else if (is_shell_name(base_name(path)))
		search_shell_arguments(search, arguments + 1);
	else if (is_word_among(base_name(path), WRAPPERS))
		search_wrapped(search, !strcmp(base_name(path), "env"), arguments + 1);
	shell_words_free(command);
	if (search.files)
		data_files_add_named(search.files, arguments);
}

void program_search(struct program_files *files, const char *path, char *const *arguments)
{
	search_command((struct search){ .files = files }, path, arguments);
}

void program_search_line(const char *path, char *const *arguments, program_handler *handler,
			 void *context)
{
	search_command((struct search){ .handler = handler, .context = context }, path, arguments);
}
