#include "collector/binary/gate_start.h"

#include <string.h>

enum {
	LONGEST_GATE = 64,
};

uint64_t gate_start(const struct code_map *map, const struct system_call *call, size_t call_size,
		    const void *moves, size_t moves_size)
{
	const uint64_t end = call->address + call_size;
	uint64_t start = call->function.start, available;
	const uint8_t *code;

	if (!(code_map_marks(map, end, end + 1) & MARK_POINTED_AT))
		return 0;
	for (uint64_t at = call->address; !start && at + LONGEST_GATE > call->address && at; at--)
		if (code_map_marks(map, at, at + 1) & MARK_POINTED_AT)
			start = at;
	code = elf_file_at(map->file, start, &available);
	return start && code && call->address - start <= available &&
			       memmem(code, call->address - start, moves, moves_size)
		       ? start
		       : 0;
}
