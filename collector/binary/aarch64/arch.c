/* The facts of AArch64, and its references between functions. */
#include "collector/binary/aarch64/a64.h"
#include "formats/base/containers.h"
#include "shm/aarch64/properties.h"

#include <sys/param.h>

enum {
	REGISTER_COUNT = 32,
	PLT_LEAD_IN = 3 * A64_INSTRUCTION_SIZE, /* perhaps a bti, and then the adrp and the ldr */
	/* The rest of a jump's reach is left for the stubs. */
	MAX_CODE_END = A64_JUMP_REACH - (1 << 20),
};

static bool is_any_site(uint64_t site)
{
	(void)site;
	return true;
}

static bool shows_no_red_zone(const struct elf_file *file, struct address_range range)
{
	(void)file;
	(void)range;
	return false;
}

static bool may_set_number(const uint8_t *code, size_t size, uint32_t number)
{
	for (size_t at = 0; at + A64_INSTRUCTION_SIZE <= size; at += A64_INSTRUCTION_SIZE)
		if (a64_is_move(a64_read(code + at)) &&
		    a64_field(a64_read(code + at), 5, 16) == number)
			return true;
	return false;
}

static bool may_use_scalable_vectors(const struct elf_file *file)
{
	uint64_t size;

	array_each(section, file->sections) {
		const uint8_t *code = elf_file_at(file, section->header.sh_addr, &size);

		size = section->header.sh_flags & SHF_EXECINSTR ? MIN(size, section->header.sh_size)
								: 0;
		for (uint64_t at = 0; at + A64_INSTRUCTION_SIZE <= size; at += A64_INSTRUCTION_SIZE)
			if (a64_is_scalable(a64_read(code + at)))
				return true;
	}
	/* It may pass them on to another module without touching them. */
	return !file->sections || elf_file_dynamic_tag(file, DT_AARCH64_VARIANT_PCS, &size);
}

static uint32_t armed_flags_of(const struct elf_file *file)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_PROPERTY);
	uint64_t size = 0;
	const uint8_t *note = segment ? elf_file_at(file, segment->p_vaddr, &size) : NULL;
	const bool has_bti = note && a64_asks_for_bti(note, MIN(size, segment->p_filesz));

	return (has_bti ? ARMED_CHECKS_BRANCH_TARGETS : 0) |
	       (may_use_scalable_vectors(file) ? ARMED_HAS_SCALABLE_VECTORS : 0);
}

/* An adrp is taken to hold until the next one for its register. */
static void guess_references(const struct elf_file *file, struct address_range function,
			     reference_handler *on_reference, void *context)
{
	uint64_t pages[REGISTER_COUNT], size;
	const uint8_t *code = elf_file_at(file, function.start, &size);
	uint32_t has_page = 0;

	size = MIN(size, function.end - function.start);
	for (uint64_t at = 0; at + A64_INSTRUCTION_SIZE <= size; at += A64_INSTRUCTION_SIZE) {
		const uint32_t word = a64_read(code + at);
		uint64_t target = function.start;

		if (a64_is_adrp(word)) {
			pages[a64_destination(word)] = a64_target(word, function.start + at);
			has_page |= 1U << a64_destination(word);
		} else if (a64_is_relative(word)) {
			target = a64_target(word, function.start + at);
		} else if ((a64_adds_offset(word) || a64_accesses_offset(word)) &&
			   has_page & 1U << a64_source(word)) {
			target = pages[a64_source(word)] + a64_offset(word);
		}
		if (!range_contains(function, target))
			on_reference(context, target);
	}
}

static uint64_t got_slot_of(const struct elf_file *file, uint64_t entry)
{
	uint64_t size, start;
	const uint8_t *code = elf_file_at(file, entry, &size);
	uint32_t page, load;

	if (size < PLT_LEAD_IN)
		return entry;
	start = a64_read(code) == A64_BTI_C ? A64_INSTRUCTION_SIZE : 0;
	page = a64_read(code + start);
	load = a64_read(code + start + A64_INSTRUCTION_SIZE);
	return a64_is_adrp(page) && a64_accesses_offset(load)
		       ? a64_target(page, entry + start) + a64_offset(load)
		       : entry;
}

const struct arch *arch_of(const struct elf_file *file)
{
	/* GNU ld pads with zeros. */
	static const uint32_t no_op = A64_NOP;
	static const struct arch aarch64 = {
		.relative_relocation = R_AARCH64_RELATIVE,
		.ifunc_relocation = R_AARCH64_IRELATIVE,
		.stack_register = A64_STACK_POINTER,
		/* As a jump, one would need another kind of landing pad at its target. */
		.pins_indirect_calls = true,
		.jump_size = A64_INSTRUCTION_SIZE,
		.jump_reach = A64_JUMP_REACH,
		.max_code_end = MAX_CODE_END,
		.can_restore_at = is_any_site,
		.armed_flags_of = armed_flags_of,
		.decode = a64_decode,
		.shows_red_zone = shows_no_red_zone,
		.may_set_number = may_set_number,
		.mark_targets = a64_mark_targets,
		.find_gate_callers = a64_find_gate_callers,
		.write_stub = a64_write_stub,
		.connect_stub = a64_connect_stub,
		.guess_references = guess_references,
		.got_slot_of = got_slot_of,
		.linker_trap = A64_LINKER_TRAP,
		.assembler_no_op = (const uint8_t *)&no_op,
		.assembler_no_op_size = sizeof(no_op),
	};
	const GElf_Ehdr *header = &file->header;

	return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
			       header->e_machine == EM_AARCH64
		       ? &aarch64
		       : NULL;
}
