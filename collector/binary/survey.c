#include "collector/binary/survey.h"

#include "collector/binary/arch.h"
#include "collector/binary/bare_functions.h"
#include "collector/binary/own_calls.h"
#include "collector/binary/references.h"
#include "collector/binary/relocation_survey.h"
#include "collector/binary/symbol_table.h"
#include "collector/binary/unwind.h"

#include <errno.h>
#include <sys/param.h>

/*
 * The linker fills the gaps between sections, and the assembler those within one. So a gap's bytes
 * can tell whether two functions shared a section, in which case no order can part them.
 */
enum filler {
	FILLER_TRAPS, /* lld and mold, where every assembler writes no-ops */
	FILLER_BFD,   /* short no-ops, where GNU as writes longer ones */
	FILLER_UNKNOWN,
};

struct code_section {
	uint64_t address, size;
	uint32_t name; /* an offset into the program's text */
};

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct code_section *)left)->address,
		       ((const struct code_section *)right)->address);
}

/* An array, by address. Under the large code model, each function can have one to itself. */
static struct code_section *list_code_sections(struct program *program, const struct elf_file *file)
{
	struct code_section *sections = NULL;

	array_each(section, file->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR) || !section->header.sh_size ||
		    !strncmp(section->name, ".plt", strlen(".plt")))
			continue;
		arrput(sections,
		       ((struct code_section){ section->header.sh_addr, section->header.sh_size,
					       (uint32_t)arrlenu(program->text) }));
		bytes_put(&program->text, section->name, strlen(section->name) + 1);
	}
	array_sort(sections, by_address);
	return sections;
}

static bool add_function(struct program *program, const struct code_section *sections,
			 uint64_t address, uint64_t size)
{
	const size_t passed =
		partition_point(each, sections, arrlenu(sections), each->address <= address);
	const struct code_section *section = passed ? &sections[passed - 1] : NULL;
	struct program_function function = { .address = address };
	const char *name;
	uint64_t room;

	if (!section || address - section->address >= section->size)
		return false;
	/* Without a size it reaches to the next function, which trim_sizes sees to. */
	room = section->size - (address - section->address);
	size = size && size < room ? size : room;
	function.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
	function.section_name = section->name;
	name = (const char *)program->text + section->name;
	function.is_large = section_is_of(name, ".ltext");
	function.is_fixed = !function.is_large && !section_is_of(name, ".text");
	arrput(program->functions, function);
	return true;
}

/*
 * Names the last function after the symbols at one address, and returns the next symbol.
 *
 * A function without code has the address of the real one that follows it. Such names are added
 * last, because ordering by one would not move the real function. The real one also counts as
 * invisible, because the empty one's unwind entry may keep it from being armed.
 */
static const struct symbol *add_aliases(struct program *program, const struct symbol *first,
					const struct symbol *end)
{
	struct program_function *function = &arrlast(program->functions);
	const struct symbol *symbol = first;
	bool has_size = false;

	for (int are_empty = 0; are_empty <= 1; are_empty++) {
		for (symbol = first; symbol < end && symbol->address == first->address; symbol++) {
			if ((symbol->size == 0) != are_empty ||
			    (symbol != first && !strcmp(symbol->name, symbol[-1].name)))
				continue;
			program_add_name(program, symbol->name);
			has_size |= !are_empty;
			function->is_invisible |=
				has_size && are_empty && symbol_is_function(symbol);
		}
	}
	return symbol;
}

/* What the probe skips, as far as that shows without decoding all the code. */
static void judge_entry(const struct arch *arch, struct program_function *function,
			const struct unwind_entry *own, const struct unwind_entry *next)
{
	function->is_invisible =
		!own || (next && next->range.start - function->address < arch->jump_size);
	function->needs_counted_stubs =
		(own && own->is_bare) || !arch->can_restore_at(function->address);
}

static void add_bare_functions(struct unwind_entry **entries, const struct symbol_table *symbols,
			       struct code_section *sections, bool has_c_library)
{
	struct address_range *areas = NULL;

	array_each(section, sections)
		arrput(areas, ((struct address_range){ section->address,
						       section->address + section->size }));
	bare_functions_add(entries, symbols, areas, has_c_library);
	arrfree(areas);
}

/* Each function symbol and each unwind entry starts a function. Both lists are by address. */
static void list_functions(struct program *program, const struct elf_file *file,
			   const struct symbol_table *table)
{
	struct unwind_entry *entries = unwind_ranges_read(file);
	const struct symbol *symbols = table->symbols;
	const struct symbol *symbol = symbols, *last = symbols ? &arrlast(symbols) + 1 : NULL;
	struct code_section *sections = list_code_sections(program, file);
	const struct arch *arch = arch_of(file);

	add_bare_functions(&entries, table, sections, makes_own_calls(file));
	for (size_t next = 0; symbol != last || next < arrlenu(entries);) {
		const struct unwind_entry *entry = next < arrlenu(entries) ? &entries[next] : NULL;
		const bool is_unwound =
			entry && (symbol == last || entry->range.start <= symbol->address);
		const uint64_t address = is_unwound ? entry->range.start : symbol->address;
		const bool is_named = symbol != last && symbol->address == address;

		while (next < arrlenu(entries) && entries[next].range.start == address)
			next++;
		if ((is_unwound || symbol_is_function(symbol)) &&
		    add_function(program, sections, address,
				 is_unwound ? entry->range.end - address : symbol->size)) {
			if (arch && entries)
				judge_entry(arch, &arrlast(program->functions),
					    is_unwound ? entry : NULL,
					    next < arrlenu(entries) ? &entries[next] : NULL);
			if (is_named)
				symbol = add_aliases(program, symbol, last);
		}
		while (symbol != last && symbol->address == address)
			symbol++;
	}
	arrfree(sections);
	arrfree(entries);
}

static void trim_sizes(struct program *program)
{
	for (size_t index = 1; index < arrlenu(program->functions); index++) {
		struct program_function *function = &program->functions[index - 1];

		if (function[1].address - function->address < function->size)
			function->size = (uint32_t)(function[1].address - function->address);
	}
}

static bool comment_has(const struct elf_file *file, const char *word)
{
	const struct elf_section *section = elf_file_section(file, ".comment");
	const Elf_Data *data = section ? elf_getdata(section->handle, NULL) : NULL;

	return data && data->d_buf && memmem(data->d_buf, data->d_size, word, strlen(word));
}

static enum filler find_filler(const struct elf_file *file)
{
	/* A vendor's name may come first, as in "Linker: Debian LLD 14.0.6". */
	if (comment_has(file, " LLD ") || comment_has(file, "mold "))
		return FILLER_TRAPS;
	if (elf_file_section(file, ".note.gnu.gold-version") || comment_has(file, "clang") ||
	    comment_has(file, "rustc"))
		return FILLER_UNKNOWN;
	return FILLER_BFD;
}

/* Newer versions of GNU as put a shorter no-op in front of the long one, and older ones behind. */
static bool is_assembler_padding(const struct arch *arch, const uint8_t *padding, uint64_t size)
{
	return memmem(padding, MIN(size, 2 * arch->assembler_no_op_size), arch->assembler_no_op,
		      arch->assembler_no_op_size);
}

static void judge_padding(struct program *program, const struct elf_file *file)
{
	const struct arch *arch = arch_of(file);
	const enum filler filler = find_filler(file);

	for (size_t index = 1; index < arrlenu(program->functions); index++) {
		const struct program_function *function = &program->functions[index - 1];
		const uint64_t end = function->address + function->size;
		const uint64_t gap = function[1].address - end;
		uint64_t available;
		const uint8_t *padding = elf_file_at(file, end, &available);
		bool is_joined;

		if (filler == FILLER_UNKNOWN || function->is_fixed || function->is_large ||
		    function->is_invisible || gap > available ||
		    gap < (filler == FILLER_BFD ? arch->assembler_no_op_size : 1))
			continue;
		is_joined = filler == FILLER_BFD ? is_assembler_padding(arch, padding, gap)
						 : *padding != arch->linker_trap && *padding;
		program->joined_pairs += is_joined;
		program->separate_pairs += !is_joined;
	}
}

static void survey_file(struct program *program, const struct elf_file *file, const char *path)
{
	struct debug_reference reference;
	struct symbol_table symbols;

	elf_file_debug_reference(file, &reference);
	_Static_assert(sizeof(reference.build_id) == sizeof(program->build_id), "one is the other");
	memcpy(program->build_id, reference.build_id, sizeof(program->build_id));
	elf_file_hash_code(file, &program->code_hash, &program->code_size);
	symbol_table_read(&symbols, file, &reference, path);
	program->has_symbol_table = reference.has_own_symbols || symbols.debug_file.elf;
	list_functions(program, file, &symbols);
	trim_sizes(program);
	if (arch_of(file) && program->functions) {
		judge_padding(program, file);
		references_find(program, file);
		program->relocations = relocation_survey(file);
	}
	symbol_table_free(&symbols);
}

/* A linker writes the section headers last, and without them there would seem to be no symbols. */
static bool is_cut_short(const struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;

	return header->e_shoff > file->size ||
	       (uint64_t)header->e_shnum * header->e_shentsize > file->size - header->e_shoff;
}

int survey_program(int fd, const char *path, struct program *program)
{
	struct elf_file file;
	int result = elf_file_open(&file, fd);

	*program = (struct program){ 0 };
	if (!result && (file.header.e_ident[EI_CLASS] != ELFCLASS64 ||
			(file.header.e_type != ET_EXEC && file.header.e_type != ET_DYN)))
		result = -ENOEXEC;
	if (!result && is_cut_short(&file))
		result = -EBADMSG;
	if (!result)
		survey_file(program, &file, path);
	elf_file_close(&file);
	return result;
}
