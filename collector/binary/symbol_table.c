#include "collector/binary/symbol_table.h"

#include "formats/base/containers.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

/*
 * Functions before labels, exported names before local ones, and `write` before `__write`. A name
 * without a size comes late, since a function without code has the address of the next one.
 */
static uint8_t rank_of(const struct symbol *symbol, unsigned binding)
{
	const size_t underscores = strspn(symbol->name, "_");

	return (uint8_t)((symbol_is_function(symbol) ? 0 : 128) | (symbol->size ? 0 : 64) |
			 (binding == STB_LOCAL ? 32 : 0) | (strchr(symbol->name, '@') ? 16 : 0) |
			 (underscores < 7 ? underscores : 7) << 1 | (binding == STB_WEAK));
}

/* On AArch64, $x and $d mark where instructions and data start. */
static bool is_mapping_symbol(const struct symbol *symbol)
{
	const char *name = symbol->name;

	return symbol->type == STT_NOTYPE && name[0] == '$' && (name[1] == 'x' || name[1] == 'd') &&
	       (!name[2] || name[2] == '.');
}

static void add_symbols(struct symbol_table *table, const struct elf_file *file, uint32_t type)
{
	const struct elf_section *section = elf_file_section_of_type(file, type);
	Elf_Data *data = section ? elf_getdata(section->handle, NULL) : NULL;

	for (size_t at = 0; data && data->d_buf && at + sizeof(Elf64_Sym) <= data->d_size;
	     at += sizeof(Elf64_Sym)) {
		struct symbol symbol;
		Elf64_Sym entry;

		memcpy(&entry, (const char *)data->d_buf + at, sizeof(entry));
		symbol = (struct symbol){
			.address = entry.st_value,
			.size = entry.st_size,
			.name = elf_strptr(file->elf, section->header.sh_link, entry.st_name),
			.type = ELF64_ST_TYPE(entry.st_info),
		};
		if (!symbol.name || !*symbol.name || entry.st_shndx == SHN_UNDEF ||
		    entry.st_shndx == SHN_ABS || symbol.type == STT_TLS ||
		    symbol.type == STT_SECTION || is_mapping_symbol(&symbol))
			continue;
		symbol.rank = rank_of(&symbol, ELF64_ST_BIND(entry.st_info));
		arrput(table->symbols, symbol);
	}
}

/* The linker's own symbols come first, since they tell a function from its wrapper for assembly. */
static void add_go_functions(struct symbol_table *table)
{
	const uint8_t last_rank_with_size = 63;

	for (uint32_t index = 0; index < table->go.count; index++) {
		const struct go_function function = go_table_function(&table->go, index);
		const struct address_range range = function.range;

		if (function.name && range.start < range.end)
			arrput(table->symbols,
			       ((struct symbol){ range.start, range.end - range.start,
						 function.name, STT_FUNC, last_rank_with_size }));
	}
}

/* Names from another build's debug file would be invented ones. */
static bool belongs_to(const struct elf_file *debug_file, const struct debug_reference *module)
{
	struct debug_reference own;

	elf_file_debug_reference(debug_file, &own);
	if (!own.has_own_symbols)
		return false;
	if (*module->build_id)
		return !strcmp(own.build_id, module->build_id);
	return crc32_z(0, debug_file->bytes, debug_file->size) == module->link_crc;
}

static void open_debug_file(struct elf_file *debug_file, const struct debug_reference *reference,
			    const char *path)
{
	char **places = debug_file_places(reference, path);

	array_each(place, places) {
		int fd = open(*place, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		bool found;

		if (fd < 0)
			continue;
		found = !elf_file_open(debug_file, fd) && belongs_to(debug_file, reference);
		close(fd);
		if (found)
			break;
		elf_file_close(debug_file);
	}
	debug_file_free_places(places);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->rank, b->rank) ?: strcmp(a->name, b->name);
}

void symbol_table_read(struct symbol_table *table, const struct elf_file *file,
		       const struct debug_reference *reference, const char *path)
{
	*table = (struct symbol_table){ .go = go_table_find(file) };
	open_debug_file(&table->debug_file, reference, path);
	add_symbols(table, table->debug_file.elf ? &table->debug_file : file, SHT_SYMTAB);
	add_symbols(table, file, SHT_DYNSYM);
	add_go_functions(table);
	array_sort(table->symbols, compare_symbols);
}

void symbol_table_free(struct symbol_table *table)
{
	arrfree(table->symbols);
	elf_file_close(&table->debug_file);
}
