/* Whether a module as a whole can be armed, and where its code lies. */
#pragma once

#include "collector/binary/symbol_table.h"
#include "collector/prepared/prepared.h"

/* Unless it refuses, this fills in the layout's segments and the flags that its contents call for.
 */
enum unarmable_reason unarmable_reason_find(const struct elf_file *file,
					    const struct symbol_table *symbols,
					    struct armed_layout *layout);
