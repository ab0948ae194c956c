/* What the files of this folder share. The functions without a body are members of struct arch. */
#pragma once

#include "collector/binary/arch.h"
#include "shm/aarch64/stubs.h"

enum {
	A64_LINKER_TRAP = 0xd4, /* each byte of lld's padding */
};

/* The register that most instructions write, or that a store reads. */
static inline unsigned a64_destination(uint32_t word)
{
	return a64_field(word, 0, 5);
}

/* The first that they read: the base of an address, or where an indirect branch leads. */
static inline unsigned a64_source(uint32_t word)
{
	return a64_field(word, 5, 5);
}

/* Of the distance in a conditional branch, which starts at bit 5. 0 for any other instruction. */
static inline unsigned a64_short_branch_width(uint32_t word)
{
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return 19; /* b.cond, bc.cond; cbz, cbnz */
	if ((word & 0x7e000000) == 0x36000000)
		return 14;				  /* tbz, tbnz */
	return (word & 0x7e000000) == 0x74000000 ? 9 : 0; /* compare and branch */
}

static inline bool a64_is_direct_branch(uint32_t word)
{
	return a64_is_jump(word) || a64_is_call(word) || a64_short_branch_width(word);
}

static inline bool a64_is_indirect_branch(uint32_t word)
{
	return (word & 0xfe000000) == 0xd6000000;
}

static inline bool a64_is_adr(uint32_t word)
{
	return (word & 0x9f000000) == 0x10000000;
}

static inline bool a64_is_literal_load(uint32_t word)
{
	return (word & 0x3b000000) == 0x18000000;
}

static inline bool a64_is_relative(uint32_t word)
{
	return a64_is_direct_branch(word) || a64_is_adr(word) || a64_is_adrp(word) ||
	       a64_is_literal_load(word);
}

/* Of a relative instruction. */
static inline uint64_t a64_target(uint32_t word, uint64_t address)
{
	const unsigned width = a64_is_literal_load(word) ? 19 : a64_short_branch_width(word);

	if (width)
		return address + (uint64_t)a64_signed_field(word, 5, width) * A64_INSTRUCTION_SIZE;
	if (a64_is_adrp(word))
		return a64_adrp_target(word, address);
	return address +
	       (uint64_t)(a64_is_adr(word) ? a64_adr_operand(word) : a64_jump_distance(word));
}

/* The add that completes an adrp. */
static inline bool a64_adds_offset(uint32_t word)
{
	return (word & 0xffc00000) == 0x91000000;
}

/* The load or store that does. */
static inline bool a64_accesses_offset(uint32_t word)
{
	return (word & 0x3b000000) == 0x39000000;
}

/* Of either. */
static inline uint64_t a64_offset(uint32_t word)
{
	const bool is_whole_vector = (word & 0x04800000) == 0x04800000;

	return (uint64_t)a64_field(word, 10, 12) << (a64_adds_offset(word) ? 0
						     : is_whole_vector	   ? 4
								       : a64_field(word, 30, 2));
}

/* An instruction of SVE or SME. */
static inline bool a64_is_scalable(uint32_t word)
{
	return (word & 0x1e000000) == 0x04000000 || (word & 0x9e000000) == 0x80000000 ||
	       (word & 0xfffff8ff) == 0xd503407f; /* smstart, smstop */
}

/* The other groups of encodings are unallocated, but for udf. */
static inline bool a64_may_be_instruction(uint32_t word)
{
	return word & 0x18000000 || a64_is_scalable(word) || word <= UINT16_MAX;
}

bool a64_decode(struct decoder *decoder, struct instruction *instruction);
void a64_mark_targets(struct code_map *map, struct code_piece *pieces);
uint64_t *a64_find_gate_callers(const struct code_map *map, const struct system_call *call);
void a64_write_stub(uint8_t **stubs, const struct elf_file *file,
		    const struct stub_request *request, struct armed_site *record);
void a64_connect_stub(uint8_t *stub, uint8_t *code, const struct armed_site *record,
		      uint64_t sites);
