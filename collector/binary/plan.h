/* Decides which functions to arm. */
#pragma once

#include "collector/binary/sites.h"
#include "collector/binary/symbol_table.h"
#include "collector/prepared/file_identity.h"
#include "formats/model/coverage.h"

struct planned_function {
	struct address_range range;
	const char *name; /* or NULL */
	struct site site;
};

struct plan {
	struct planned_function *functions; /* arrays, by address */
	struct site *guards;
	uint32_t flags; /* the enum armed_flag that concern those */
	uint8_t *inits; /* an array: the struct armed_inits that they may call for */
};

/*
 * For a module with compiled probes: each function that has a symbol, by address. A stub that
 * stands for another module's function comes without a name.
 */
struct planned_function *plan_compiled(const struct elf_file *file,
				       const struct symbol_table *symbols);

/*
 * It counts the functions that it leaves out in `skipped`, and fills in `coverage`. Both must start
 * as zeros. `contents` is of enum copy_content. The module is not refused.
 */
struct plan plan_functions(const struct elf_file *file, const struct symbol_table *symbols,
			   uint32_t contents, uint32_t skipped[SKIP_REASON_COUNT],
			   struct coverage *coverage, code_progress *progress, void *context);
/* Arms no function. The module is not refused. */
struct plan plan_system_calls(const struct elf_file *file, const struct symbol_table *symbols,
			      uint32_t contents);
void plan_free(struct plan *plan);
