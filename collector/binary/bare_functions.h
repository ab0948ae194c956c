/* Functions that have a symbol but no unwind entry, as under -fno-asynchronous-unwind-tables. */
#pragma once

#include "collector/binary/symbol_table.h"
#include "collector/binary/unwind.h"

/* Adds an entry for each one in `areas` that a compiler wrote. Both arrays are by address. */
void bare_functions_add(struct unwind_entry **entries, const struct symbol_table *symbols,
			struct address_range *areas, bool has_c_library);
