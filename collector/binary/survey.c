#include "collector/binary/survey.h"

#include "collector/binary/references.h"
#include "collector/binary/symbol_table.h"
#include "collector/binary/unwind.h"
#include "shm/armed_copy.h"

#include <errno.h>
#include <xxhash.h>

enum {
	INT3 = 0xcc,
};

/* Who filled the gaps between sections. A gap within a section is the assembler's. */
enum filler {
	FILLER_TRAPS, /* lld and mold, where every assembler writes no-ops */
	FILLER_BFD,   /* no-ops of up to 10 bytes, where GNU as writes longer ones */
	FILLER_UNKNOWN,
};

static const struct elf_section *code_section_at(const struct elf_file *file, uint64_t address)
{
	array_each(section, file->sections)
		if (section->header.sh_flags & SHF_EXECINSTR &&
		    address - section->header.sh_addr < section->header.sh_size)
			return section;
	return NULL;
}

static bool add_function(struct program *program, const struct elf_file *file, uint64_t address,
			 uint64_t size)
{
	const struct elf_section *section = code_section_at(file, address);
	struct program_function function = { .address = address };
	uint64_t room;

	if (!section || !strncmp(section->name, ".plt", strlen(".plt")))
		return false;
	/* Without a size it reaches to the next function, which trim_sizes sees to. */
	room = section->header.sh_size - (address - section->header.sh_addr);
	size = size && size < room ? size : room;
	function.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
	function.is_fixed = strncmp(section->name, ".text", strlen(".text")) != 0;
	arrput(program->functions, function);
	return true;
}

/*
 * Takes the symbols at one address, and returns the first of the next. An empty function shares the
 * next one's address. Its name comes last, since it would not move that one, and its unwind entry
 * may hide that one's from the probe.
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
static void judge_entry(struct program_function *function, bool is_unwound,
			const struct unwind_entry *next)
{
	function->is_invisible =
		!is_unwound || (next && next->range.start - function->address < ARMED_JUMP_SIZE);
	function->is_misaligned =
		function->address % ARMED_CACHE_LINE + ARMED_JUMP_SIZE > ARMED_CACHE_LINE;
}

/* Each function symbol and each unwind entry starts a function. Both lists are by address. */
static void list_functions(struct program *program, const struct elf_file *file,
			   struct symbol *symbols, struct unwind_entry *entries)
{
	const struct symbol *symbol = symbols, *last = symbols ? &arrlast(symbols) + 1 : NULL;
	const bool can_be_armed = file->header.e_machine == EM_X86_64 && entries;

	for (size_t next = 0; symbol != last || next < arrlenu(entries);) {
		const struct unwind_entry *entry = next < arrlenu(entries) ? &entries[next] : NULL;
		const bool is_unwound =
			entry && (symbol == last || entry->range.start <= symbol->address);
		const uint64_t address = is_unwound ? entry->range.start : symbol->address;
		const bool is_named = symbol != last && symbol->address == address;

		while (next < arrlenu(entries) && entries[next].range.start == address)
			next++;
		if ((is_unwound || symbol_is_function(symbol)) &&
		    add_function(program, file, address,
				 is_unwound ? entry->range.end - address : symbol->size)) {
			if (can_be_armed)
				judge_entry(&arrlast(program->functions), is_unwound,
					    next < arrlenu(entries) ? &entries[next] : NULL);
			if (is_named)
				symbol = add_aliases(program, symbol, last);
		}
		while (symbol != last && symbol->address == address)
			symbol++;
	}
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
	if (comment_has(file, "Linker: LLD") || comment_has(file, "mold "))
		return FILLER_TRAPS;
	if (elf_file_section(file, ".note.gnu.gold-version") || comment_has(file, "clang") ||
	    comment_has(file, "rustc"))
		return FILLER_UNKNOWN;
	return FILLER_BFD;
}

static void judge_padding(struct program *program, const struct elf_file *file)
{
	static const uint8_t long_no_op[] = { 0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0 };
	const enum filler filler = find_filler(file);

	for (size_t index = 1; index < arrlenu(program->functions); index++) {
		const struct program_function *function = &program->functions[index - 1];
		const uint64_t end = function->address + function->size;
		const uint64_t gap = function[1].address - end;
		uint64_t available;
		const uint8_t *padding = elf_file_at(file, end, &available);
		bool is_joined;

		if (filler == FILLER_UNKNOWN || function->is_fixed || function->is_invisible ||
		    gap > available || gap < (filler == FILLER_BFD ? sizeof(long_no_op) : 1))
			continue;
		is_joined = filler == FILLER_BFD ? !memcmp(padding, long_no_op, sizeof(long_no_op))
						 : *padding != INT3 && *padding;
		program->joined_pairs += is_joined;
		program->separate_pairs += !is_joined;
	}
}

static void measure_code(struct program *program, const struct elf_file *file)
{
	array_each(segment, file->segments) {
		uint64_t size;
		const uint8_t *code = elf_file_at(file, segment->p_vaddr, &size);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !code)
			continue;
		program->code_hash = XXH3_64bits_withSeed(code, size, program->code_hash);
		program->code_size += size;
	}
}

static void survey_file(struct program *program, const struct elf_file *file, const char *path)
{
	struct unwind_entry *entries = unwind_ranges_read(file);
	struct debug_reference reference;
	struct symbol_table symbols;

	elf_file_debug_reference(file, &reference);
	_Static_assert(sizeof(reference.build_id) == sizeof(program->build_id), "one is the other");
	memcpy(program->build_id, reference.build_id, sizeof(program->build_id));
	measure_code(program, file);
	symbol_table_read(&symbols, file, &reference, path);
	program->has_symbol_table = reference.has_own_symbols || symbols.debug_file.elf;
	list_functions(program, file, symbols.symbols, entries);
	trim_sizes(program);
	if (file->header.e_machine == EM_X86_64 && program->functions) {
		judge_padding(program, file);
		references_find(program, file);
	}
	symbol_table_free(&symbols);
	arrfree(entries);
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
