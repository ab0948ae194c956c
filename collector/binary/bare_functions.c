#include "collector/binary/bare_functions.h"

#include "formats/base/containers.h"

#include <string.h>
#include <sys/param.h>

/*
 * Compilers name only functions in their code. Any other symbol shows assembly or a blob, which may
 * hold data or be copied as a whole. V8 does that with its builtins, whose label strip removes.
 */
static bool is_compiler_s(const struct symbol *symbol)
{
	return symbol_is_function(symbol) &&
	       strncmp(symbol->name, "Builtins_", strlen("Builtins_")) != 0;
}

/* Adds those among the symbols from `*next` on that lie in `gap`, all of them or none. */
static void fill_gap(struct unwind_entry **entries, const struct symbol_table *table, size_t *next,
		     struct address_range gap)
{
	const size_t count_before = arrlenu(*entries);
	bool is_compiled = true;

	for (; *next < arrlenu(table->symbols) && table->symbols[*next].address < gap.end;
	     ++*next) {
		const struct symbol *symbol = &table->symbols[*next];

		if (symbol->address < gap.start)
			continue;
		is_compiled &= is_compiler_s(symbol);
		if (!symbol->size || symbol->size > gap.end - symbol->address ||
		    (arrlenu(*entries) > count_before &&
		     arrlast(*entries).range.end > symbol->address))
			continue;
		arrput(*entries,
		       ((struct unwind_entry){
			       .range = { symbol->address, symbol->address + symbol->size },
			       .starts_like_a_function = true,
			       .is_bare = true }));
	}
	if (!is_compiled && *entries)
		arrsetlen(*entries, count_before);
}

void bare_functions_add(struct unwind_entry **entries, const struct symbol_table *symbols,
			struct address_range *areas)
{
	struct unwind_entry *all = NULL;
	size_t next_entry = 0, next_symbol = 0;

	array_each(area, areas) {
		uint64_t end = area->start;

		for (; next_entry < arrlenu(*entries) &&
		       (*entries)[next_entry].range.start < area->end;
		     next_entry++) {
			const struct unwind_entry entry = (*entries)[next_entry];

			fill_gap(&all, symbols, &next_symbol,
				 (struct address_range){ end, entry.range.start });
			arrput(all, entry);
			end = MAX(end, entry.range.end);
		}
		fill_gap(&all, symbols, &next_symbol, (struct address_range){ end, area->end });
	}
	arrfree(*entries);
	*entries = all;
}
