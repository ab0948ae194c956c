/*
 * The table in which a Go program lists its functions for its own runtime, from Go 1.16 on. It
 * survives stripping. Its content is not trusted.
 */
#pragma once

#include "collector/binary/elf_file.h"

struct go_table {
	const uint8_t *bytes; /* from its header on; NULL if there is no table */
	uint64_t size;
	uint32_t count; /* of functions */
	uint32_t magic;
	uint8_t instruction_unit;
	uint64_t text; /* the address from which entries count */
	/* Offsets of its parts. */
	uint64_t names, names_size, values, functions;
};

struct go_function {
	struct address_range range;
	const char *name; /* or NULL */
	/* Otherwise it is C that Go's linker has placed, and its range includes the padding. */
	bool is_go;
	uint64_t recovery; /* where it goes on after a recovered panic, or 0 */
};

/* Whether the module holds Go code, even if its table cannot be read. */
bool go_is_in(const struct elf_file *file);

/* The table points into `file`, and its functions are in order and lie in the file's code. */
struct go_table go_table_find(const struct elf_file *file);
struct go_function go_table_function(const struct go_table *table, uint32_t index);

struct go_frame {
	uint32_t size; /* by which the function has lowered the stack pointer so far */
	/* Its caller is on another stack, or it has none. */
	bool is_outermost;
};

/* False unless the address is in a Go function. */
bool go_table_frame_at(const struct go_table *table, uint64_t address, struct go_frame *frame);
