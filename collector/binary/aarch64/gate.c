/* Finds the gate, which glibc calls __syscall_cancel_arch, in a library without symbols. */
#include "collector/binary/aarch64/a64.h"
#include "collector/binary/gate_start.h"
#include "formats/base/containers.h"

uint64_t *a64_find_gate_callers(const struct code_map *map, const struct system_call *call)
{
	/* mov x8, x1; mov x0, x2 */
	static const uint32_t moves[] = { 0xaa0103e8, 0xaa0203e0 };
	const uint64_t gate = gate_start(map, call, A64_INSTRUCTION_SIZE, moves, sizeof(moves));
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
