/* Finds the gate without symbols: glibc's __syscall_cancel_arch, or musl's __syscall_cp_asm. */
#include "collector/binary/x86_64/x86.h"
#include "formats/base/containers.h"
#include "shm/x86_64/stubs.h"

enum {
	LONGEST_GATE = 64,
};

/* Its start, or 0. The handler of a cancellation takes the addresses of both its ends. */
static uint64_t find_gate(const struct code_map *map, const struct system_call *call)
{
	/* mov %rsi, %rax; mov %rdx, %rdi: the number and the first argument come from there. */
	static const uint8_t moves[] = { 0x48, 0x89, 0xf0, 0x48, 0x89, 0xd7 };
	const uint64_t end = call->address + X86_SYSTEM_CALL_SIZE;
	uint64_t start = call->function.start, available;
	const uint8_t *code;

	if (!(code_map_marks(map, end, end + 1) & MARK_POINTED_AT))
		return 0;
	for (uint64_t at = call->address; !start && at + LONGEST_GATE > call->address && at; at--)
		if (code_map_marks(map, at, at + 1) & MARK_POINTED_AT)
			start = at;
	code = elf_file_at(map->file, start, &available);
	return start && code && call->address - start <= available &&
			       memmem(code, call->address - start, moves, sizeof(moves))
		       ? start
		       : 0;
}

uint64_t *x86_find_gate_callers(const struct code_map *map, const struct system_call *call)
{
	const uint64_t gate = find_gate(map, call);
	uint64_t *callers = NULL, available;
	const uint8_t *code = elf_file_at(map->file, map->span.start, &available);

	if (!code || !gate)
		return NULL;
	for (uint64_t at = 0; at + X86_JUMP_SIZE <= available; at++)
		if ((code[at] == X86_CALL || code[at] == X86_JUMP) &&
		    map->span.start + at + X86_JUMP_SIZE + x86_read_displacement(code + at + 1) ==
			    gate)
			arrput(callers, map->span.start + at);
	/* No call is there, so the gate counts as missed. */
	if (!callers)
		arrput(callers, gate);
	return callers;
}
