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

struct search {
	const struct symbol_table *table;
	size_t next_symbol;
};

/* The start files and musl's assembly give these no size, and every static program calls them. */
static bool is_well_known(const struct symbol *symbol)
{
	static const char *const names[] = {
		"_init",
		"_fini",
		"frame_dummy",
		"__do_global_dtors_aux",
		"register_tm_clones",
		"deregister_tm_clones",
		"_start",
		"memcpy",
		"memmove",
		"memset",
	};

	for (size_t index = 0; index < COUNT_OF(names); index++)
		if (!strcmp(symbol->name, names[index]))
			return true;
	return false;
}

/*
 * musl has no unwind entries, and some labels among its functions. So in a module with a C library,
 * a label speaks only against the function that it lies in.
 */
static void fill_gap_one_by_one(struct unwind_entry **entries, struct search *search,
				struct address_range gap)
{
	const struct symbol *symbols = search->table->symbols, *symbol, *end;

	if (!symbols)
		return;
	symbol = symbols + search->next_symbol;
	end = symbols + arrlenu(symbols);
	for (; symbol < end && symbol->address < gap.end; symbol++) {
		const bool is_sizeless = !symbol->size && is_well_known(symbol);
		const struct symbol *later = symbol;
		uint64_t room;

		if (symbol->address < gap.start || !(is_sizeless || is_compiler_s(symbol)))
			continue;
		while (later < end && later->address == symbol->address)
			later++;
		room = MIN(later < end ? later->address : gap.end, gap.end) - symbol->address;
		if (!is_sizeless && (!symbol->size || symbol->size > room))
			continue;
		gap.start = symbol->address + (symbol->size ?: room);
		arrput(*entries, ((struct unwind_entry){ .range = { symbol->address, gap.start },
							 .starts_like_a_function = true,
							 .is_bare = !is_sizeless }));
	}
	search->next_symbol = (size_t)(symbol - symbols);
}

/* Adds those among the next symbols that lie in `gap`, all of them or none. */
static void fill_gap_whole(struct unwind_entry **entries, struct search *search,
			   struct address_range gap)
{
	const struct symbol_table *table = search->table;
	size_t *next = &search->next_symbol;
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
			struct address_range *areas, bool has_c_library)
{
	__auto_type fill_gap = has_c_library ? fill_gap_one_by_one : fill_gap_whole;
	struct search search = { symbols, 0 };
	struct unwind_entry *all = NULL;
	size_t next_entry = 0;

	array_each(area, areas) {
		uint64_t end = area->start;

		for (; next_entry < arrlenu(*entries) &&
		       (*entries)[next_entry].range.start < area->end;
		     next_entry++) {
			const struct unwind_entry entry = (*entries)[next_entry];

			fill_gap(&all, &search, (struct address_range){ end, entry.range.start });
			arrput(all, entry);
			end = MAX(end, entry.range.end);
		}
		fill_gap(&all, &search, (struct address_range){ end, area->end });
	}
	arrfree(*entries);
	*entries = all;
}
