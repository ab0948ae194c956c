/* Zydis's decoder, set up for 64-bit code and without the operands' details. */
#pragma once

#include <Zydis/Decoder.h>
#include <stdbool.h>

/* Zydis 3, which Ubuntu 22.04 has, has other names for these two. */
#if !__has_include(<Zydis/Encoder.h>)
#define ZYDIS_STACK_WIDTH_64 ZYDIS_ADDRESS_WIDTH_64
#define ZydisDecoderDecodeInstruction(decoder, context, ...)                                       \
	ZydisDecoderDecodeBuffer(decoder, __VA_ARGS__)
#endif

/* False if no instruction starts there. */
static inline bool zydis_decode(const uint8_t *code, size_t available,
				ZydisDecodedInstruction *instruction)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeInstruction(&decoder, NULL, code, available, instruction));
}

static inline bool zydis_is_rip_relative(const ZydisDecodedInstruction *instruction)
{
	return instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
	       instruction->raw.modrm.mod == 0 && instruction->raw.modrm.rm == 5 &&
	       instruction->raw.disp.size;
}

/* Where a relative branch or an operand leads. */
static inline uint64_t zydis_target(const ZydisDecodedInstruction *instruction, uint64_t address)
{
	return address + instruction->length +
	       (instruction->raw.imm[0].is_relative ? instruction->raw.imm[0].value.u
						    : (uint64_t)instruction->raw.disp.value);
}
