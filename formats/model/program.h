/* A linked program as ordering sees it: its functions, their names, and what refers to what. */
#pragma once

#include "formats/base/bytes.h"
#include "formats/base/search.h"

/* Pointers to arrays in this file are stb_ds arrays. */

struct program_function {
	uint64_t address;
	uint32_t size;
	uint32_t first_name, name_count; /* its aliases, with the best first */
	uint32_t section_name;		 /* of its output section: an offset into `text` */
	bool is_fixed;			 /* outside .text and .ltext */
	bool is_large;			 /* in .ltext, for clang's large code model */
	bool is_invisible;		 /* a trace would not show a call of it */
	bool needs_counted_stubs;	 /* nor would one without COVERAGE_OF_COUNTED_STUBS */
};

/* Those that only add the module's address to a word. */
struct relative_relocations {
	uint64_t count;
	uint64_t table_bytes, packed_bytes; /* as it is, and as DT_RELR would have it */
	uint64_t own_pages;		    /* of 4 KiB, to which no other relocation writes */
	bool is_packed, is_of_pie;
};

struct program {
	struct program_function *functions; /* by address */
	uint32_t *names;		    /* offsets into `text` */
	uint8_t *text;

	/*
	 * A graph whose nodes are the functions, and after them the tables of function pointers,
	 * such as vtables. It is empty if the code was not read.
	 */
	uint32_t *first_reference; /* for each node, and one more for the end */
	uint32_t *references;
	uint32_t *roots; /* the functions that the loader and the C library call */

	/*
	 * Neighbouring functions whose padding shows that they came from one input section, or from
	 * two. This tells whether the program has function sections where there is no link map.
	 */
	uint32_t joined_pairs, separate_pairs;
	struct relative_relocations relocations;
	bool has_symbol_table;
	char build_id[132];
	uint64_t code_hash, code_size; /* as in a trace */
};

/*
 * Reads the ELF file `fd`. `path` is where to look for its debug file. Returns 0 or a negative
 * errno: -ENOEXEC for what is not a 64-bit executable or shared library.
 */
typedef int program_reader(int fd, const char *path, struct program *program);

/* Whether the section is `family` itself, or one such as `family`.hot. A space ends its name too.
 */
static inline bool section_is_of(const char *section, const char *family)
{
	return !strncmp(section, family, strlen(family)) && strchr(". ", section[strlen(family)]);
}

static inline const char *program_name(const struct program *program,
				       const struct program_function *function, uint32_t alias)
{
	if (alias >= function->name_count)
		return NULL;
	return (const char *)program->text + program->names[function->first_name + alias];
}

static inline const char *program_section(const struct program *program,
					  const struct program_function *function)
{
	return (const char *)program->text + function->section_name;
}

/* Whether the linker has left a function's .ltext.NAME as an output section of its own. */
static inline bool program_is_large_and_alone(const struct program *program,
					      const struct program_function *function)
{
	return function->is_large && strcmp(program_section(program, function), ".ltext") != 0;
}

/* Gives the last function another name. */
static inline void program_add_name(struct program *program, const char *name)
{
	if (!arrlast(program->functions).name_count++)
		arrlast(program->functions).first_name = (uint32_t)arrlenu(program->names);
	arrput(program->names, (uint32_t)arrlenu(program->text));
	bytes_put(&program->text, name, strlen(name) + 1);
}

/* The number of the function that starts at `address`, or -1. */
static inline ptrdiff_t program_function_at(const struct program *program, uint64_t address)
{
	const struct program_function *functions = program->functions;
	const size_t passed = partition_point(function, functions, arrlenu(functions),
					      function->address <= address);

	return passed && functions[passed - 1].address == address ? (ptrdiff_t)passed - 1 : -1;
}

static inline size_t program_node_count(const struct program *program)
{
	return program->first_reference ? arrlenu(program->first_reference) - 1 : 0;
}

/* Loops over the nodes that `node` refers to, by pointer. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `referent` is a name that it declares. */
#define program_each_reference(referent, program, node)                                            \
	for (const uint32_t *referent = (program)->references + (program)->first_reference[node];  \
	     referent < (program)->references + (program)->first_reference[(node) + 1];            \
	     referent++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void program_free(struct program *program)
{
	arrfree(program->functions);
	arrfree(program->names);
	arrfree(program->text);
	arrfree(program->first_reference);
	arrfree(program->references);
	arrfree(program->roots);
	*program = (struct program){ 0 };
}
