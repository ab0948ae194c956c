/* Finds the gate, which glibc calls __syscall_cancel_arch, in a library without symbols. */
#include "collector/binary/x86_64/x86.h"
#include "formats/base/containers.h"
#include "shm/x86_64/stubs.h"

static bool is_gate(const struct code_map *map, const struct system_call *call)
{
	/* mov %rsi, %rax; mov %rdx, %rdi: the number and the first argument come from there. */
	static const uint8_t moves[] = { 0x48, 0x89, 0xf0, 0x48, 0x89, 0xd7 };
	const uint64_t end = call->address + X86_SYSTEM_CALL_SIZE;
	uint64_t available;
	const uint8_t *code = elf_file_at(map->file, call->function.start, &available);

	return call->function.end && code && code_map_marks(map, end, end + 1) & MARK_POINTED_AT &&
	       memmem(code, call->address - call->function.start, moves, sizeof(moves));
}

uint64_t *x86_find_gate_callers(const struct code_map *map, const struct system_call *call)
{
	uint64_t *callers = NULL, available;
	const uint8_t *code = elf_file_at(map->file, map->span.start, &available);

	if (!code || !is_gate(map, call))
		return NULL;
	for (uint64_t at = 0; at + X86_JUMP_SIZE <= available; at++)
		if ((code[at] == X86_CALL || code[at] == X86_JUMP) &&
		    map->span.start + at + X86_JUMP_SIZE + x86_read_displacement(code + at + 1) ==
			    call->function.start)
			arrput(callers, map->span.start + at);
	/* No call is there, so the gate counts as missed. */
	if (!callers)
		arrput(callers, call->function.start);
	return callers;
}
