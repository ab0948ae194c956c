#include "collector/order/order_file.h"

#include <ctype.h>

/* An output section of its own, so that the linker's usual script stays in force. */
#define SCRIPT_START "SECTIONS {\n.text.ordered : {\n"
#define SCRIPT_END "}\n} INSERT BEFORE .text;\n"
/* gold puts what is not listed first, between the PLT and the order. Names outrank a glob. */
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

static void put_file_pattern(const struct writer *writer, const char *path, size_t length)
{
	const char *slash = memrchr(path, '/', length);
	const char *name = slash ? slash + 1 : path;

	/* Without a glob, GNU ld would add the file to the link. */
	put(writer, "*");
	put_pattern(writer, name, length - (size_t)(name - path));
}

/* PATH or ARCHIVE(MEMBER) */
static void put_object(const struct writer *writer, const char *object)
{
	const size_t length = strlen(object);
	const char *member = length && object[length - 1] == ')' ? strrchr(object, '(') : NULL;

	put_file_pattern(writer, object, member ? (size_t)(member - object) : length);
	if (member) {
		put(writer, ":");
		put_file_pattern(writer, member + 1, strlen(member) - 2);
	}
}

/* `object` may be NULL, for any. */
static void put_section(const struct writer *writer, const char *object, const char *prefix,
			const char *name)
{
	if (writer->linker == LINKER_BFD) {
		put_object(writer, object ?: "");
		put(writer, "(");
	}
	put(writer, prefix);
	put_pattern(writer, name, strlen(name));
	put(writer, writer->linker == LINKER_BFD ? ")\n" : "\n");
}

/* A section is named after any one alias. Naming one that does not exist does no harm. */
static void guess_sections(const struct writer *writer, const struct program *program,
			   const struct program_function *function)
{
	for (uint32_t alias = 0; alias < function->name_count; alias++)
		for (const char *const *prefix = section_prefixes; *prefix; prefix++)
			put_section(writer, NULL, *prefix, program_name(program, function, alias));
}

/* Clang puts all static constructors into sections of one name. */
static bool is_static_constructor(const char *name)
{
	return !strncmp(name, "_GLOBAL__sub_I_", strlen("_GLOBAL__sub_I_"));
}

void order_file_write(uint8_t **text, const struct order *order, const struct program *program)
{
	const struct writer writer = { text, order->pieces.linker };
	bool has_constructors = false;

	put(&writer, writer.linker == LINKER_BFD ? SCRIPT_START : "");
	for (size_t place = 0; place < arrlenu(order->sequence); place++) {
		const struct piece *piece = &order->pieces.list[order->sequence[place]];
		const struct part *part = &order->pieces.parts[piece->first_part];
		const struct program_function *function = &program->functions[part->named_function];
		const struct link_section *section = part->section;

		if (place == order->needed_count)
			put(&writer, "# Likely, though in no trace\n");
		if (writer.linker == LINKER_LLD) {
			put(&writer, program_name(program, function, 0));
			put(&writer, "\n");
		} else if (section) {
			put_section(&writer, section_symbol(section->name) ? NULL : section->object,
				    "", section->name);
		} else {
			guess_sections(&writer, program, function);
			if (!has_constructors &&
			    is_static_constructor(program_name(program, function, 0))) {
				put_section(&writer, NULL, "", ".text.startup");
				has_constructors = true;
			}
		}
	}
	put(&writer, writer.linker == LINKER_BFD ? SCRIPT_END : "");
	put(&writer, writer.linker == LINKER_GOLD ? GOLD_END : "");
}
