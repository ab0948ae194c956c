/* The facts of x86-64, and its references between functions. */
#include "collector/binary/x86_64/x86.h"
#include "shm/x86_64/stubs.h"

#include <sys/param.h>

enum {
	DWARF_RSP = 7,
	PLT_ENTRY_SIZE = 16,
};

/*
 * Nothing is decoded: any four bytes after a likely opcode are taken as an address. Chance seldom
 * makes them lead exactly to a function, and this is many times faster than a decoder.
 */
static void guess_references(const struct elf_file *file, struct address_range function,
			     reference_handler *on_reference, void *context)
{
	const bool has_absolute_addresses = file->header.e_type == ET_EXEC;
	uint64_t available;
	const uint8_t *code = elf_file_at(file, function.start, &available);
	const uint64_t size = MIN(available, function.end - function.start);

	for (uint64_t at = 1; at + 4 <= size; at++) {
		const uint8_t last = code[at - 1], before = at > 1 ? code[at - 2] : 0;

		/* call, jmp, a conditional jump, or an operand that is relative to rip */
		if ((last & 0xfe) == 0xe8 || (last & 0xc7) == 0x05 ||
		    (before == 0x0f && (last & 0xf0) == 0x80)) {
			const uint64_t offset = at + 4 + x86_read_displacement(code + at);

			if (offset >= size)
				on_reference(context, function.start + offset);
		} else if (has_absolute_addresses &&
			   ((last & 0xf8) == 0xb8 || before == 0xc7 ||
			    ((before & 0xc7) == 0x04 && (last & 0x07) == 0x05))) {
			/* a mov of a constant, or an index into a table */
			on_reference(context, x86_read_displacement(code + at));
		}
	}
}

/* Looks for `jmp *slot(%rip)`, which takes six bytes and may follow an endbr64 or a prefix. */
static uint64_t got_slot_of(const struct elf_file *file, uint64_t entry)
{
	uint64_t size;
	const uint8_t *code = elf_file_at(file, entry, &size);
	const uint8_t *jump =
		size >= PLT_ENTRY_SIZE ? memmem(code, PLT_ENTRY_SIZE - 4, "\xff\x25", 2) : NULL;

	return jump ? entry + (uint64_t)(jump + 6 - code) + x86_read_displacement(jump + 2) : entry;
}

static uint32_t no_armed_flags(const struct elf_file *file)
{
	(void)file;
	return 0;
}

static bool may_set_number(const uint8_t *code, size_t size, uint32_t number)
{
	return memmem(code, size, &number, sizeof(number));
}

const struct arch *arch_of(const struct elf_file *file)
{
	/* Of 11 bytes. GNU ld's own no-ops have at most 10. */
	static const uint8_t long_no_op[] = { 0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0 };
	static const struct arch x86_64 = {
		.relative_relocation = R_X86_64_RELATIVE,
		.ifunc_relocation = R_X86_64_IRELATIVE,
		.stack_register = DWARF_RSP,
		.entry_frame_offset = 8, /* the return address */
		.red_zone = X86_RED_ZONE,
		.jump_size = X86_JUMP_SIZE,
		.jump_reach = X86_JUMP_REACH,
		.max_code_end = X86_JUMP_REACH / 2,
		.armed_flags_of = no_armed_flags,
		.may_set_number = may_set_number,
		.can_restore_at = x86_is_in_one_line,
		.decode = x86_decode,
		.shows_red_zone = x86_shows_red_zone,
		.mark_targets = x86_mark_targets,
		.find_gate_callers = x86_find_gate_callers,
		.write_stub = x86_write_stub,
		.connect_stub = x86_connect_stub,
		.guess_references = guess_references,
		.got_slot_of = got_slot_of,
		.linker_trap = X86_BREAKPOINT,
		.assembler_no_op = long_no_op,
		.assembler_no_op_size = sizeof(long_no_op),
	};
	const GElf_Ehdr *header = &file->header;

	return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == ELFDATA2LSB &&
			       header->e_machine == EM_X86_64
		       ? &x86_64
		       : NULL;
}
