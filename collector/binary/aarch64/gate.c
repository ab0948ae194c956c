/* Finds the gate, which glibc calls __syscall_cancel_arch, in a library without symbols. */
#include "collector/binary/aarch64/a64.h"
#include "formats/base/containers.h"

enum {
	LONGEST_GATE = 64,
};

/* Its start, or 0. The handler of a cancellation takes the addresses of both its ends. */
static uint64_t find_gate(const struct code_map *map, const struct system_call *call)
{
	/* mov x8, x1; mov x0, x2: the number and the first argument come from there. */
	static const uint32_t moves[] = { 0xaa0103e8, 0xaa0203e0 };
	const uint64_t end = call->address + A64_INSTRUCTION_SIZE;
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

uint64_t *a64_find_gate_callers(const struct code_map *map, const struct system_call *call)
{
	const uint64_t gate = find_gate(map, call);
	uint64_t *callers = NULL, available;
	const uint8_t *code = elf_file_at(map->file, map->span.start, &available);

	if (!code || !gate)
		return NULL;
	for (uint64_t at = 0; at + A64_INSTRUCTION_SIZE <= available; at += A64_INSTRUCTION_SIZE) {
		const uint32_t word = a64_read(code + at);

		if (range_contains(map->span, map->span.start + at) && a64_is_direct_branch(word) &&
		    a64_target(word, map->span.start + at) == gate)
			arrput(callers, map->span.start + at);
	}
	/* No call is there, so the gate counts as missed. */
	if (!callers)
		arrput(callers, gate);
	return callers;
}
