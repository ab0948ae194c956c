#include "collector/binary/describe.h"

#include "collector/binary/symbol_table.h"
#include "collector/binary/unwind.h"
#include "formats/base/bytes.h"
#include "formats/base/containers.h"
#include "formats/base/search.h"
#include "formats/model/stacks.h"
#include "shm/os/base_name.h"

#include <inttypes.h>
#include <sys/param.h>

static void describe_linking(const struct elf_file *file, struct description *description)
{
	uint64_t flags = 0, unused;

	elf_file_dynamic_tag(file, DT_FLAGS_1, &flags);
	description->is_movable = file->header.e_type == ET_DYN;
	description->is_program = !description->is_movable || flags & DF_1_PIE;
	description->has_packed_relocations = elf_file_dynamic_tag(file, DT_RELR, &unused);
	elf_file_dynamic_tag(file, DT_RELACOUNT, &description->relative_relocations);
}

static void add_sections(const struct elf_file *file, const struct description *description)
{
	array_each(section, file->sections) {
		const GElf_Shdr *header = &section->header;
		/* .tbss has an address, but takes no room there. */
		const bool is_unmapped =
			header->sh_flags & SHF_TLS && header->sh_type == SHT_NOBITS;

		if (header->sh_flags & SHF_ALLOC && header->sh_size && !is_unmapped)
			description->add(description->context, true, section->name, header->sh_addr,
					 header->sh_size, header->sh_flags & SHF_EXECINSTR);
	}
}

/* Returns an array of the ranges that it has named. */
static struct address_range *add_symbols(const struct symbol_table *table,
					 const uint64_t *addresses,
					 const struct description *description)
{
	struct address_range *named = NULL;
	const struct symbol *last = NULL;
	size_t next = 0;

	array_each(symbol, table->symbols) {
		while (next < arrlenu(addresses) && addresses[next] < symbol->address)
			next++;
		if (next == arrlenu(addresses) ||
		    addresses[next] - symbol->address >= symbol->size ||
		    (last && last->address == symbol->address))
			continue;
		description->add(description->context, false, symbol->name, symbol->address,
				 symbol->size, symbol_is_function(symbol));
		arrput(named,
		       ((struct address_range){ symbol->address, symbol->address + symbol->size }));
		last = symbol;
	}
	return named;
}

static bool overlaps_any(const struct address_range *ranges, struct address_range range)
{
	const size_t passed =
		partition_point(other, ranges, arrlenu(ranges), other->start < range.end);

	return passed && ranges[passed - 1].end > range.start;
}

static const struct symbol *find_symbol(const struct symbol_table *table, const char *name)
{
	array_each(symbol, table->symbols)
		if (!strcmp(symbol->name, name))
			return symbol;
	return NULL;
}

/*
 * A stripped loader does not name the function that looks symbols up. But it exports a table for
 * the C library, in which that follows _dl_mcount. Returns its address, or 0.
 */
static uint64_t find_symbol_lookup(const struct elf_file *file, const struct symbol_table *symbols)
{
	const struct symbol *table = find_symbol(symbols, "_rtld_global_ro");
	const struct symbol *before = table ? find_symbol(symbols, "_dl_mcount") : NULL;
	uint64_t size = 0;
	const uint8_t *bytes = before ? elf_file_at(file, table->address, &size) : NULL;

	for (uint64_t at = 0; bytes && at + 2 * sizeof(at) <= MIN(size, table->size);
	     at += sizeof(at))
		if (bytes_u64_at(bytes + at) == before->address)
			return bytes_u64_at(bytes + at + sizeof(at));
	return 0;
}

static void add_unnamed(const struct elf_file *file, const char *path, const uint64_t *addresses,
			const struct address_range *named, uint64_t symbol_lookup,
			const struct description *description)
{
	struct unwind_entry *entries = unwind_ranges_read(file);

	array_each(entry, entries) {
		const struct address_range range = entry->range;
		const size_t next = partition_point(address, addresses, arrlenu(addresses),
						    *address < range.start);
		char *name;

		if (next == arrlenu(addresses) || addresses[next] >= range.end ||
		    overlaps_any(named, range))
			continue;
		name = symbol_lookup && range.start == symbol_lookup
			       ? memory_format(LOADER_SYMBOL_LOOKUP)
			       : memory_format("%s+0x%" PRIx64, base_name(path), range.start);
		description->add(description->context, false, name, range.start,
				 range.end - range.start, true);
		free(name);
	}
	arrfree(entries);
}

int describe_module(int fd, const char *path, const uint64_t *addresses,
		    struct description *description)
{
	struct elf_file file;
	const int result = elf_file_open(&file, fd);

	if (!result) {
		struct debug_reference reference = { 0 };
		struct address_range *named;
		struct symbol_table symbols;

		describe_linking(&file, description);
		add_sections(&file, description);
		elf_file_debug_reference(&file, &reference);
		symbol_table_read(&symbols, &file, &reference, path);
		named = add_symbols(&symbols, addresses, description);
		if (description->names_all_functions)
			add_unnamed(&file, path, addresses, named,
				    find_symbol_lookup(&file, &symbols), description);
		arrfree(named);
		symbol_table_free(&symbols);
	}
	elf_file_close(&file);
	return result;
}
