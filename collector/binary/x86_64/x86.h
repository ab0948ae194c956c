/* What the files of this folder share. The x86_ functions are members of struct arch. */
#pragma once

#include "collector/binary/arch.h"

#include <string.h>

/* Four bytes with their sign extended, so that they can be added to an address. */
static inline uint64_t x86_read_displacement(const uint8_t *bytes)
{
	int32_t value;

	memcpy(&value, bytes, sizeof(value));
	return (uint64_t)value;
}

bool x86_decode(struct decoder *decoder, struct instruction *instruction);
bool x86_shows_red_zone(const struct elf_file *file, struct address_range range);
void x86_mark_targets(struct code_map *map, struct code_piece *pieces);
uint64_t *x86_find_gate_callers(const struct code_map *map, const struct system_call *call);
void x86_write_stub(uint8_t **stubs, const struct elf_file *file,
		    const struct stub_request *request, struct armed_site *record);
void x86_connect_stub(uint8_t *stub, uint8_t *code, const struct armed_site *record,
		      uint64_t sites);
