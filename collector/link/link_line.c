#include "collector/link/link_line.h"

#include "collector/analysis/module_match.h"
#include "collector/link/response_file.h"
#include "formats/base/bytes.h"
#include "formats/base/line_list.h"

#include <fnmatch.h>
#include <sys/stat.h>

/* Options that look like -oFILE. */
#define LONG_O_OPTIONS "-orphan-handling* -oformat* -omagic -opt-* -optimize-*"
#define DRIVER_NAMES                                                                               \
	"*cc *cc-[0-9]* *++ *++-[0-9]* *clang *clang-[0-9]* *gfortran *gfortran-[0-9]* flang*"
/* What builds run beside a link. */
#define OTHER_TOOLS                                                                                \
	"ar ranlib as nm strip objcopy objdump size dwp dwz dsymutil bolt patchelf upx yacc rcc "  \
	"cmake chmod cp echo install ln mkdir mv rm touch true"

enum {
	MAX_NESTING = 16 /* of response files, which may name themselves */
};

/*
 * A command mixes words for the compiler driver with words for its linker, as after -Wl. Each is
 * parsed with its own state, since an option's value may be several words later.
 */
enum audience {
	FOR_DRIVER,
	FOR_LINKER,
};

struct reader {
	struct link_line *line;
	struct scratch *scratch;
	struct error *error;
	int result;
	unsigned depth;
	size_t dropped; /* words left out of the unstripped command */
	bool output_is_next[2];
	char *outputs[2];
};

static char *copy_of(const char *word)
{
	return memory_copy(word, strlen(word));
}

/* `patterns` are globs between spaces. */
static bool is_one_of(const char *word, const char *patterns)
{
	char *list = copy_of(patterns), *rest = list;
	bool found = false;

	for (const char *pattern; !found && (pattern = strsep(&rest, " "));)
		found = !fnmatch(pattern, word, 0);
	free(list);
	return found;
}

static bool is_pipe(const char *path)
{
	struct stat file;

	return !stat(path, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

static void find_output(struct reader *reader, enum audience audience, const char *word)
{
	const char *path = reader->output_is_next[audience] ? word
			   : is_one_of(word, "--output=*")  ? strchr(word, '=') + 1
			   : is_one_of(word, "-o?*") && !is_one_of(word, LONG_O_OPTIONS) ? word + 2
											 : NULL;

	reader->output_is_next[audience] = !path && is_one_of(word, "-o --output");
	if (path) {
		free(reader->outputs[audience]);
		reader->outputs[audience] = copy_of(path);
	}
}

/*
 * Sets the line's flags for one word. Returns whether the word hides the symbols or the map, and so
 * must be left out of all links but the last.
 */
static bool inspect_word(struct reader *reader, enum audience audience, const char *word)
{
	struct link_line *line = reader->line;
	/* Linkers take their long options with one dash or two. */
	const char *option = word + (word[0] == '-' && word[1] == '-');

	find_output(reader, audience, word);
	line->runs_only_once |= is_pipe(word);
	/* With an option for the linker, GCC would try to link a precompiled header. */
	line->has_header |= is_one_of(word, "*.h *.hh *.hpp *.hxx *c-header *c++-header");
	line->places_text |= is_one_of(option, "-Ttext -Ttext=* -section-start=.text=* .text=*");
	if (*word != '-') {
		line->runs_only_once |= !strcmp(word, "/dev/stdin");
		return false;
	}
	line->runs_only_once |= !word[1];
	line->does_not_link |= is_one_of(option, "-version -help");
	line->is_partial |= is_one_of(option, "-r -relocatable");
	line->has_script |= is_one_of(option, "-T* -script -script=* -dT -default-script*") &&
			    !is_one_of(option, "-Ttext* -Tdata* -Tbss* -T*-segment*");
	if (audience == FOR_DRIVER) {
		line->does_not_link |=
			line->dialect == DIALECT_DRIVER &&
			is_one_of(word, "-c -S -E -M -MM -fsyntax-only -### "
					"-print-* --print-* -dump[mv]* --analyze --precompile "
					"-emit-ast --emit-static-lib");
		return !strcmp(word, "-s");
	}
	line->wants_map |= is_one_of(option, "-Map -Map=* -cref");
	line->lists_dependencies |= is_one_of(option, "-dependency-file*");
	if (!line->own_order && is_one_of(option, "-*-ordering-file* -bp-startup-sort=f*"))
		line->own_order = copy_of(word);
	if (!line->placing_option && is_one_of(option, "-sort-section* -unique -unique=*"))
		line->placing_option = copy_of(word);
	/* With -M, lld prints the map that -Map asks it to save. */
	return is_one_of(option, "-s -strip-all -x -discard-all -M -print-map");
}

/* NOLINTBEGIN(misc-no-recursion): response files nest, to a bounded depth. */
static char **read_words(struct reader *reader, enum audience audience, char *const *words,
			 size_t count);

/* Returns what stands for "@FILE" in the unstripped command. */
static char *read_response_file(struct reader *reader, enum audience audience, const char *word)
{
	const size_t dropped = reader->dropped;
	char **words = NULL, **kept;
	const char *path = word + 1;

	/* Reading a pipe here would leave nothing in it for the command. */
	if (is_pipe(path) || !strcmp(path, "/dev/stdin")) {
		reader->line->runs_only_once = true;
		return copy_of(word);
	}
	if (reader->depth == MAX_NESTING || !response_file_read(path, &words))
		return copy_of(word);
	reader->depth++;
	kept = read_words(reader, audience, words, arrlenu(words));
	reader->depth--;
	if (reader->dropped != dropped && !reader->result) {
		path = scratch_path(reader->scratch, "rsp");
		reader->result = response_file_write(path, kept, reader->error);
	}
	line_list_free(kept);
	line_list_free(words);
	return memory_format("@%s", path);
}

/* These return what stands for the word in the unstripped command, or NULL for nothing. */
static char *read_word(struct reader *reader, enum audience audience, const char *word)
{
	if (*word == '@')
		return read_response_file(reader, audience, word);
	if (!inspect_word(reader, audience, word))
		return copy_of(word);
	reader->dropped++;
	return NULL;
}

static char *read_comma_list(struct reader *reader, const char *word)
{
	char *list = copy_of(word + strlen("-Wl,")), *rest = list, *result;
	uint8_t *items = NULL; /* each after a comma */

	for (const char *item; (item = strsep(&rest, ","));) {
		char *kept = read_word(reader, FOR_LINKER, item);

		if (kept) {
			arrput(items, ',');
			bytes_put(&items, kept, strlen(kept));
			free(kept);
		}
	}
	result = items ? memory_format("-Wl%.*s", (int)arrlen(items), (char *)items) : NULL;
	arrfree(items);
	free(list);
	return result;
}

static char **read_words(struct reader *reader, enum audience audience, char *const *words,
			 size_t count)
{
	char **kept = NULL;

	for (size_t index = 0; index < count; index++) {
		const char *word = words[index];
		char *result;

		if (audience == FOR_DRIVER && !strcmp(word, "-Xlinker") && index + 1 < count) {
			result = read_word(reader, FOR_LINKER, words[++index]);
			if (result)
				arrput(kept, copy_of(word));
		} else if (audience == FOR_DRIVER && !strncmp(word, "-Wl,", strlen("-Wl,"))) {
			result = read_comma_list(reader, word);
		} else {
			result = read_word(reader, audience, word);
		}
		if (result)
			arrput(kept, result);
	}
	return kept;
}
/* NOLINTEND(misc-no-recursion) */

/* Also with a toolchain's prefix and version, as in x86_64-linux-gnu-gcc-ar-12. */
static bool is_other_tool(const char *name)
{
	char *stem = copy_of(name), *dash = strrchr(stem, '-');
	bool found;

	if (dash && is_one_of(dash, "-[0-9]*"))
		*dash = '\0';
	dash = is_one_of(stem, "llvm-* gcc-* eu-* *-linux-*") ? strrchr(stem, '-') : NULL;
	found = is_one_of(dash ? dash + 1 : stem, OTHER_TOOLS);
	free(stem);
	return found;
}

/*
 * Returns how many words come before the program, as in `taskset -c 0 ccache c++`. Their options
 * are not the program's.
 */
static size_t find_program(struct link_line *line)
{
	char *const *words = line->words;
	enum dialect *dialect = &line->dialect;
	bool may_have_options = false;

	for (size_t index = 0; words[index]; index++) {
		const char *word = words[index], *name = base_name(word);

		if (is_one_of(word, "-* @*")
			    ? !may_have_options
			    : is_one_of(name, "*.o *.a *.so *.so.* *.c *.cc *.cpp"))
			break;
		if (is_one_of(word, "-* *=*") || (index && !strcmp(words[index - 1], "-o")))
			continue;
		if (is_other_tool(name)) {
			line->is_other_tool = true;
			return index;
		}
		if (is_one_of(name, "ld ld.* *-ld *-ld.* lld lld-[0-9]* gold mold"))
			*dialect = DIALECT_LINKER;
		else if (!strcmp(name, "rustc"))
			*dialect = DIALECT_RUSTC;
		else if (!strcmp(name, "go"))
			*dialect = DIALECT_GO;
		else if (is_one_of(name, "sh bash dash zsh") && words[index + 1] &&
			 *words[index + 1] == '-')
			*dialect = DIALECT_SHELL;
		line->is_unknown = *dialect == DIALECT_SHELL;
		if (*dialect != DIALECT_DRIVER || is_one_of(name, DRIVER_NAMES))
			return index;
		may_have_options |= is_one_of(name, "env nice ionice taskset chrt numactl time "
						    "timeout flock stdbuf prlimit setarch");
	}
	line->is_unknown = true;
	return 0;
}

int link_line_read(struct link_line *line, char *const *words, struct scratch *scratch,
		   struct error *error)
{
	struct reader reader = { .line = line, .scratch = scratch, .error = error };
	struct stat output;
	size_t wrapper_count, count = 0;

	*line = (struct link_line){ .words = words };
	wrapper_count = find_program(line);
	if (line->is_other_tool)
		return 0;
	words += wrapper_count;
	while (words[count])
		count++;
	line->unstripped = read_words(
		&reader, line->dialect == DIALECT_LINKER ? FOR_LINKER : FOR_DRIVER, words, count);
	for (size_t index = 0; index < wrapper_count; index++)
		arrins(line->unstripped, index, copy_of(line->words[index]));
	line->does_not_link |= count == 2 && is_one_of(words[1], "-v -V -vV --verbose");
	line->program_index = wrapper_count;
	line->needs_third_link = reader.dropped;
	line->output = copy_of(reader.outputs[FOR_LINKER] ?: reader.outputs[FOR_DRIVER] ?: "a.out");
	line->runs_only_once |= !stat(line->output, &output) && !S_ISREG(output.st_mode);
	free(reader.outputs[FOR_LINKER]);
	free(reader.outputs[FOR_DRIVER]);
	return reader.result;
}

void link_line_free(struct link_line *line)
{
	line_list_free(line->unstripped);
	free(line->output);
	free(line->own_order);
	free(line->placing_option);
}

/* After a compiler's "--" come only files. After a wrapper's or a shell's come options too. */
static size_t end_of_options(const struct link_line *line, char **words)
{
	if (is_one_of(base_name(line->words[line->program_index]), DRIVER_NAMES))
		for (size_t index = line->program_index; index < arrlenu(words); index++)
			if (!strcmp(words[index], "--"))
				return index;
	return arrlenu(words);
}

char **link_line_extend(const struct link_line *line, bool keeps_symbols,
			const char *const *options)
{
	char **words = NULL;

	if (keeps_symbols)
		array_each(word, line->unstripped)
			arrput(words, copy_of(*word));
	for (char *const *word = line->words; !keeps_symbols && *word; word++)
		arrput(words, copy_of(*word));
	/* Unlike -Wl, this leaves a comma in a path alone. */
	for (size_t place = end_of_options(line, words); *options; options++, place++) {
		const char *prefix = line->dialect == DIALECT_RUSTC ? "-Clink-arg=" : "";

		if (line->dialect != DIALECT_LINKER) {
			arrins(words, place, memory_format("%s-Xlinker", prefix));
			place++;
		}
		arrins(words, place, memory_format("%s%s", prefix, *options));
	}
	arrput(words, NULL);
	return words;
}
