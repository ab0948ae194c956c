#include "collector/binary/x86_64/shapes.h"

#include "collector/binary/x86_64/zydis.h"
#include "formats/base/containers.h"

enum {
	/* 16 MB, of which only the used part is touched. Past it, Zydis is asked each time. */
	MAX_NODES = 1 << 14,
};

static enum x86_role role_of(const ZydisDecodedInstruction *instruction)
{
	if (instruction->raw.imm[0].is_relative)
		return instruction->mnemonic == ZYDIS_MNEMONIC_CALL ? X86_ROLE_CALL
								    : X86_ROLE_BRANCH;
	if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
		return X86_ROLE_SYSTEM_CALL;
	if (zydis_is_rip_relative(instruction))
		return instruction->mnemonic == ZYDIS_MNEMONIC_LEA ? X86_ROLE_LOAD_ADDRESS
								   : X86_ROLE_ACCESS;
	return instruction->mnemonic == ZYDIS_MNEMONIC_JMP ? X86_ROLE_INDIRECT_JUMP : X86_ROLE_NONE;
}

static void remember(struct x86_shapes *shapes, const uint8_t *head, size_t size,
		     struct x86_shape shape)
{
	struct x86_shape_link *link;

	if (!shapes->nodes)
		*shapes =
			(struct x86_shapes){ memory_zeroed(MAX_NODES, sizeof(*shapes->nodes)), 1 };
	link = &shapes->nodes[0][head[0]];
	for (size_t at = 1; at < size; at++) {
		if (!link->node && shapes->node_count == MAX_NODES)
			return;
		if (!link->node)
			link->node = (uint16_t)shapes->node_count++;
		link = &shapes->nodes[link->node][head[at]];
	}
	link->shape = shape;
}

/* The bytes that fix its shape. Most SIB bytes do not, and leaving them out keeps the tree small.
 */
static size_t head_size(const ZydisDecodedInstruction *instruction, struct x86_shape shape)
{
	const bool has_idle_sib = instruction->attributes & ZYDIS_ATTRIB_HAS_SIB &&
				  instruction->raw.modrm.mod &&
				  instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;

	return (size_t)(shape.length - shape.immediate_size - instruction->raw.disp.size / 8 -
			has_idle_sib);
}

struct x86_shape x86_shapes_learn(struct x86_shapes *shapes, const uint8_t *code, size_t available)
{
	ZydisDecodedInstruction instruction;
	struct x86_shape shape = { 0 };

	if (!zydis_decode(code, available, &instruction))
		return shape;
	shape.length = instruction.length;
	shape.role = role_of(&instruction);
	/* 3DNow! has its opcode in the place of an immediate, so its head does not tell. */
	if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_3DNOW) {
		shape.immediate_size = 1;
		return shape;
	}
	shape.immediate_size = (instruction.raw.imm[0].size + instruction.raw.imm[1].size) / 8;
	remember(shapes, code, head_size(&instruction, shape), shape);
	return shape;
}

void x86_shapes_free(struct x86_shapes *shapes)
{
	free(shapes->nodes);
}
