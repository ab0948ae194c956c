/*
 * A module's symbols, from its symbol table or else its debug file, from its dynamic ones, and from
 * Go's table.
 */
#pragma once

#include "collector/binary/go_table.h"

struct symbol {
	uint64_t address;
	uint64_t size;
	const char *name;
	uint8_t type;
	uint8_t rank; /* among aliases, the lowest gives the name */
};

struct symbol_table {
	struct symbol *symbols; /* an array of the defined ones, by address and then rank */
	struct elf_file debug_file;
	struct go_table go;
};

/* The names point into `file`. */
void symbol_table_read(struct symbol_table *table, const struct elf_file *file,
		       const struct debug_reference *reference, const char *path);
void symbol_table_free(struct symbol_table *table);

static inline bool symbol_is_function(const struct symbol *symbol)
{
	return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC;
}
