/*
 * Finds the gate without symbols: glibc's __syscall_cancel_arch, musl's __syscall_cp_asm, or in a
 * static program that cancels no thread, musl's __syscall_cp.
 */
#include "collector/binary/gate_start.h"
#include "collector/binary/x86_64/x86.h"
#include "formats/base/containers.h"
#include "shm/x86_64/stubs.h"

/*
 * Its start, or 0. It is one jump back to a function that only shifts its arguments and makes the
 * call. It may follow so closely, as in Rust's musl, that it leaves no room after the call.
 */
static uint64_t find_bare_gate(const struct code_map *map, const struct system_call *call)
{
	enum {
		SHIFTS_SIZE = 6 * 3 + 5, /* six from registers, and one from the stack */
		RETURN = SHIFTS_SIZE + X86_SYSTEM_CALL_SIZE,
	};
	static const uint8_t number[] = { 0x48, 0x89, 0xf8 };	     /* mov %rdi, %rax */
	static const uint8_t landing[] = { 0xf3, 0x0f, 0x1e, 0xfa }; /* endbr64 */
	const uint64_t start = call->address - SHIFTS_SIZE;
	uint64_t available;
	const uint8_t *code = elf_file_at(map->file, start, &available);

	if (!code || available < RETURN + 2 * X86_JUMP_SIZE + sizeof(landing) ||
	    code[RETURN] != 0xc3 || !memmem(code, SHIFTS_SIZE, number, sizeof(number)))
		return 0;
	for (size_t gate = RETURN + 1; gate < RETURN + X86_JUMP_SIZE; gate++) {
		/* Either both functions begin with one, or neither. */
		const size_t lead =
			memcmp(code + gate, landing, sizeof(landing)) ? 0 : sizeof(landing);
		const size_t end = gate + lead + X86_JUMP_SIZE;

		if (code[gate + lead] == X86_JUMP &&
		    start + end + x86_read_displacement(code + gate + lead + 1) == start - lead)
			return start + gate;
	}
	return 0;
}

uint64_t *x86_find_gate_callers(const struct code_map *map, const struct system_call *call)
{
	/* mov %rsi, %rax; mov %rdx, %rdi */
	static const uint8_t moves[] = { 0x48, 0x89, 0xf0, 0x48, 0x89, 0xd7 };
	const uint64_t gate = gate_start(map, call, X86_SYSTEM_CALL_SIZE, moves, sizeof(moves))
				      ?: find_bare_gate(map, call);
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
