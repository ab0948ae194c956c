/* The AArch64 instructions that both sides read or write. Each is one little-endian word. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define A64_NOP UINT32_C(0xd503201f)
#define A64_BTI_C UINT32_C(0xd503245f)
#define A64_RETURN UINT32_C(0xd65f03c0)
#define A64_SYSTEM_CALL UINT32_C(0xd4000001)
#define A64_JUMP UINT32_C(0x14000000)
#define A64_CALL UINT32_C(0x94000000)
#define A64_ADRP UINT32_C(0x90000000)

#define A64_JUMP_REACH (INT64_C(1) << 27)

enum {
	A64_INSTRUCTION_SIZE = 4,
	/* adrp counts in these, whatever the size of the machine's pages. */
	A64_ADRP_UNIT = 4096,
	A64_CALL_NUMBER_REGISTER = 8,
	A64_FRAME_POINTER = 29,
	A64_LINK_REGISTER = 30,
	A64_STACK_POINTER = 31, /* or the zero register, as the instruction has it */
};

static inline uint32_t a64_read(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static inline uint32_t a64_field(uint32_t word, unsigned lowest, unsigned width)
{
	return word >> lowest & ((UINT32_C(1) << width) - 1);
}

static inline int64_t a64_signed_field(uint32_t word, unsigned lowest, unsigned width)
{
	return (int32_t)(word << (32 - lowest - width)) >> (32 - width);
}

static inline bool a64_is_jump(uint32_t word)
{
	return (word & 0xfc000000) == A64_JUMP;
}

static inline bool a64_is_call(uint32_t word)
{
	return (word & 0xfc000000) == A64_CALL;
}

static inline bool a64_jump_reaches(int64_t distance)
{
	return distance >= -A64_JUMP_REACH && distance < A64_JUMP_REACH;
}

static inline uint32_t a64_jump(int64_t distance)
{
	return A64_JUMP | a64_field((uint32_t)distance, 2, 26);
}

/* Of a jump or a call. */
static inline int64_t a64_jump_distance(uint32_t word)
{
	return a64_signed_field(word, 0, 26) * A64_INSTRUCTION_SIZE;
}

static inline bool a64_is_adrp(uint32_t word)
{
	return (word & 0x9f000000) == A64_ADRP;
}

static inline uint32_t a64_adrp(unsigned destination, int64_t units)
{
	return A64_ADRP | a64_field((uint32_t)units, 0, 2) << 29 |
	       a64_field((uint32_t)units, 2, 19) << 5 | destination;
}

/* The operand of an adr, in bytes, or of an adrp, in its units. */
static inline int64_t a64_adr_operand(uint32_t word)
{
	return a64_signed_field(word, 5, 19) * 4 + a64_field(word, 29, 2);
}

static inline uint64_t a64_adrp_target(uint32_t word, uint64_t address)
{
	return (address / A64_ADRP_UNIT + (uint64_t)a64_adr_operand(word)) * A64_ADRP_UNIT;
}

/* movz, with a value of 16 bits. */
static inline uint32_t a64_move(unsigned destination, uint32_t value)
{
	return 0x52800000 | value << 5 | destination;
}

/* The same, into the whole register or its lower half. */
static inline bool a64_is_move(uint32_t word)
{
	return (word & 0x7fe00000) == a64_move(0, 0);
}
