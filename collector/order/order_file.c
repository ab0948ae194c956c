#include "collector/order/order_file.h"

#include <ctype.h>

/* An output section of its own, so that the linker's usual script stays in force. */
#define SCRIPT_START "SECTIONS {\n.text.ordered : {\n"
#define SCRIPT_END "}\n} INSERT BEFORE .text;\n"
/*
 * gold puts unlisted sections first, between the PLT and the ordered code. This glob lists them
 * last, and leaves the named ones alone, since a name outranks a glob.
 */
#define GOLD_END "# All the rest\n.text*\n"

struct writer {
	uint8_t **text;
	enum linker linker;
};

const char *order_file_option(enum linker linker)
{
	return linker == LINKER_LLD    ? "--symbol-ordering-file="
	       : linker == LINKER_GOLD ? "--section-ordering-file="
				       : "--script=";
}

static void put(const struct writer *writer, const char *text)
{
	bytes_put(writer->text, text, strlen(text));
}

/* Both GNU linkers take globs, so a character that they would misread matches as a ?. */
static void put_pattern(const struct writer *writer, const char *text, size_t length)
{
	for (const char *next = text; next < text + length; next++) {
		const bool is_plain =
			writer->linker == LINKER_GOLD
				? !strchr("*[\\\n", *next)
				: isalnum((unsigned char)*next) || strchr("_.$-+", *next);

		arrput(*writer->text, is_plain ? (uint8_t)*next : '?');
	}
}

/* What comes after the last slash, since a later link may reach the file by another path. */
static void put_file_name(const struct writer *writer, const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);
	const char *name = slash ? slash + 1 : path;

	put_pattern(writer, name, length - (size_t)(name - path));
}

/* For GNU ld, this follows a pattern for the files. */
static void put_section(const struct writer *writer, const char *prefix, const char *name)
{
	put(writer, writer->linker == LINKER_BFD ? "(" : "");
	put(writer, prefix);
	put_pattern(writer, name, strlen(name));
	put(writer, writer->linker == LINKER_BFD ? ")\n" : "\n");
}

static void put_section_of_any_file(const struct writer *writer, const char *prefix,
				    const char *name)
{
	put(writer, writer->linker == LINKER_BFD ? "*" : "");
	put_section(writer, prefix, name);
}

/* PATH or ARCHIVE(MEMBER) */
static void put_object(const struct writer *writer, const char *object, bool is_in_folder)
{
	const size_t length = strlen(object);
	const char *member = object[length - 1] == ')' ? strrchr(object, '(') : NULL;

	if (member) {
		put(writer, "*");
		put_file_name(writer, object, (size_t)(member - object));
		put(writer, is_in_folder ? ":*/" : ":");
		put_file_name(writer, member + 1, strlen(member) - 2);
	} else if (is_in_folder) {
		put(writer, "*/");
		put_file_name(writer, object, length);
	} else {
		/* Without a glob, GNU ld would add the file to the link. */
		put_file_name(writer, object, length);
		put(writer, "*");
	}
}

/* Only GNU ld can do this. It takes two lines, since *memset.o would match wmemset.o too. */
static void put_section_of_object(const struct writer *writer, const struct map_entry *entry)
{
	put_object(writer, entry->object, false);
	put_section(writer, "", entry->name);
	put_object(writer, entry->object, true);
	put_section(writer, "", entry->name);
}

/*
 * Without a link map: every name that the function's section might have, under each of its aliases.
 * Linkers ignore those that do not exist.
 */
static void guess_sections(const struct writer *writer, const struct program *program,
			   const struct program_function *function)
{
	for (uint32_t alias = 0; alias < function->name_count; alias++) {
		for (const char *const *infix = section_infixes; *infix; infix++) {
			char *prefix = memory_format(
				"%s%s", function->is_large ? ".ltext" : ".text", *infix);

			put_section_of_any_file(writer, prefix,
						program_name(program, function, alias));
			free(prefix);
		}
	}
}

/* Clang puts all static constructors into sections of one name. */
static bool is_static_constructor(const char *name)
{
	return !strncmp(name, "_GLOBAL__sub_I_", strlen("_GLOBAL__sub_I_"));
}

void order_file_write(uint8_t **text, const struct order *order, const struct program *program)
{
	const struct writer writer = { text, order->atoms.linker };
	bool has_constructors = false;

	put(&writer, writer.linker == LINKER_BFD ? SCRIPT_START : "");
	for (size_t place = 0; place < arrlenu(order->layout); place++) {
		const struct atom *atom = &order->atoms.list[order->layout[place]];
		const struct input_section *section = &order->atoms.sections[atom->first_section];
		const struct program_function *function =
			&program->functions[section->named_function];
		const struct map_entry *entry = section->entry;

		if (place == order->hot_count)
			put(&writer, "# In no trace\n");
		if (writer.linker == LINKER_LLD) {
			put(&writer, program_name(program, function, 0));
			put(&writer, "\n");
		} else if (entry && (writer.linker == LINKER_GOLD || section_symbol(entry->name) ||
				     !*entry->object)) {
			put_section_of_any_file(&writer, "", entry->name);
		} else if (entry) {
			put_section_of_object(&writer, entry);
		} else {
			guess_sections(&writer, program, function);
			if (!has_constructors &&
			    is_static_constructor(program_name(program, function, 0))) {
				put_section_of_any_file(&writer, "", ".text.startup");
				has_constructors = true;
			}
		}
	}
	put(&writer, writer.linker == LINKER_BFD ? SCRIPT_END : "");
	put(&writer, writer.linker == LINKER_GOLD ? GOLD_END : "");
}
