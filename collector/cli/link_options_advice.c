#include "collector/cli/link_options_advice.h"

#include "collector/cli/command.h"
#include "collector/report/text.h"

enum {
	/* One fault maps so much of a file that is in memory, so a smaller table costs just one. */
	NOTABLE_BYTES = 64 << 10,
};

static void advise_packing(const struct link_result *result)
{
	const struct relative_relocations *relocations = &result->plain.program.relocations;

	tell("  %s would shrink the table that a cold start reads from %s to %s. It needs %s, and "
	     "then runs only with glibc 2.36 or musl 1.2.4 and later.",
	     result->line.dialect == DIALECT_RUSTC    ? "-Clink-arg=-Wl,-z,pack-relative-relocs"
	     : result->line.dialect == DIALECT_LINKER ? "-z pack-relative-relocs"
						      : "-Wl,-z,pack-relative-relocs",
	     format_size(relocations->table_bytes).text,
	     format_size(relocations->packed_bytes).text,
	     result->map.linker == LINKER_GOLD ? "another linker than gold"
					       : "lld 15 or GNU ld 2.38 (2.43 on AArch64)");
}

static void advise_fixed_address(const struct link_result *result)
{
	const struct relative_relocations *relocations = &result->plain.program.relocations;

	tell("  %s would drop the table, and spare each process the copying of %s (%s), at a fault "
	     "each. The program then lies at a fixed address, which makes a flaw in it easier to "
	     "exploit.",
	     result->line.dialect == DIALECT_RUSTC ? "-Crelocation-model=static" : "-no-pie",
	     format_amount(relocations->own_pages, "page", "pages").text,
	     format_size(relocations->own_pages * PAGE_BYTES).text);
}

void advise_link_options(const struct link_result *result)
{
	const struct relative_relocations *relocations = &result->plain.program.relocations;
	const bool packing_pays =
		relocations->table_bytes - relocations->packed_bytes > NOTABLE_BYTES;
	const bool fixing_pays =
		relocations->is_of_pie &&
		(packing_pays || relocations->own_pages * PAGE_BYTES > NOTABLE_BYTES);
	const struct short_text count =
		format_amount(relocations->count, "relative relocation", "relative relocations");

	if (packing_pays || fixing_pays)
		tell("each start also applies %s:", count.text);
	else if (relocations->count && !relocations->is_packed)
		tell("with only %s, -z pack-relative-relocs%s would add next to nothing",
		     count.text, relocations->is_of_pie ? " or -no-pie" : "");
	if (packing_pays)
		advise_packing(result);
	if (fixing_pays)
		advise_fixed_address(result);
}
