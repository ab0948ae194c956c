/* What an x86-64 instruction does, as far as that decides whether a stub may run it. */
#include "collector/binary/x86_64/x86.h"
#include "collector/binary/x86_64/zydis.h"
#include "formats/base/containers.h"
#include "shm/x86_64/stubs.h"

#include <sys/param.h>

enum {
	RAX = 0,
	RSP = 4,
	RBP = 5,
	R14 = 14,
	NO_REGISTER = -1,
	ANY_REGISTER = -2,
	WORD = 8,
	PUSH_RSP = 0x54,
	PREFIX_FS = 0x64,
	PREFIX_GS = 0x65,
	LEAST_GOROUTINE_SIZE = 0x100,
};

enum operand {
	OPERAND_NONE,
	OPERAND_STACK,
	OPERAND_FRAME, /* relative to a frame pointer that was just set */
	OPERAND_THREAD,
	OPERAND_OWN_DATA,
	OPERAND_ELSEWHERE,
};

static bool has_modrm(const ZydisDecodedInstruction *decoded)
{
	return decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM;
}

static bool has_prefix(const ZydisDecodedInstruction *decoded, uint8_t prefix)
{
	for (int index = 0; index < decoded->raw.prefix_count; index++)
		if (decoded->raw.prefixes[index].value == prefix)
			return true;
	return false;
}

static bool is_in_first_map(const ZydisDecodedInstruction *decoded)
{
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       decoded->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT;
}

/* Whether only its memory operand can make it fault. These are what functions start with. */
static bool is_simple(const ZydisDecodedInstruction *decoded)
{
	const uint8_t opcode = decoded->opcode, group = decoded->raw.modrm.reg;

	if (is_in_first_map(decoded))
		return (opcode < 0x40 && (opcode & 7) < 6) ||	    /* add, or, ... xor, cmp */
		       (opcode & 0xf0) == 0x50 ||		    /* push, pop */
		       opcode == 0x63 || (opcode & 0xfc) == 0x68 || /* movsxd; push, imul */
		       (opcode >= 0x80 && opcode <= 0x8b) ||	    /* add ... cmp, test, mov */
		       opcode == 0x8d ||
		       (opcode >= 0x90 && opcode <= 0x99) ||		     /* lea; nop ... cqo */
		       (opcode & 0xfe) == 0xa8 || (opcode & 0xf0) == 0xb0 || /* test; mov */
		       (opcode & 0xfe) == 0xc0 || (opcode & 0xfc) == 0xd0 || /* shifts */
		       ((opcode & 0xfe) == 0xc6 && group == 0) ||	     /* mov */
		       ((opcode & 0xfe) == 0xf6 && group < 6) ||	     /* test ... imul */
		       ((opcode & 0xfe) == 0xfe && (group < 2 || group == 6)); /* inc, dec, push */
	if (decoded->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    decoded->opcode_map != ZYDIS_OPCODE_MAP_0F)
		return false;
	return (opcode & 0xfe) == 0x1e ||				    /* endbr64, nop */
	       (opcode & 0xf0) == 0x40 || (opcode & 0xf0) == 0x90 ||	    /* cmov; set */
	       (opcode & 0xf6) == 0xb6 || opcode == 0xaf ||		    /* movzx, movsx; imul */
	       (opcode & 0xfe) == 0x10 || (opcode & 0xfe) == 0x28 ||	    /* movups; movaps */
	       (opcode & 0xee) == 0x6e || opcode == 0xd6 ||		    /* movd, movdqa; movq */
	       opcode == 0x57 || opcode == 0xef || (opcode & 0xf8) == 0xc8; /* xorps; pxor; bswap */
}

/* Of the simple instructions, the commonest that only read their memory operand. */
static bool is_load(const ZydisDecodedInstruction *decoded)
{
	const uint8_t opcode = decoded->opcode;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_CMP || decoded->mnemonic == ZYDIS_MNEMONIC_TEST)
		return true;
	if (is_in_first_map(decoded))
		return (opcode < 0x40 && opcode & 2) || opcode == 0x63 || (opcode & 0xfe) == 0x8a;
	return (opcode & 0xf6) == 0xb6 || opcode == 0x10 || opcode == 0x28 ||
	       (opcode & 0xfe) == 0x6e;
}

/* Whether the module's own segments allow the access. */
static bool is_own_data(const struct elf_file *file, uint64_t address, bool only_reads)
{
	bool is_allowed = false;

	array_each(segment, file->segments) {
		if (address - segment->p_vaddr >= segment->p_memsz)
			continue;
		if (segment->p_type == PT_GNU_RELRO && !only_reads)
			return false;
		is_allowed |=
			segment->p_type == PT_LOAD && segment->p_flags & (only_reads ? PF_R : PF_W);
	}
	return is_allowed;
}

static enum operand memory_operand(const struct decoder *decoder,
				   const ZydisDecodedInstruction *decoded)
{
	const uint8_t mod = decoded->raw.modrm.mod;
	const bool has_sib = decoded->raw.modrm.rm == RSP;
	const uint8_t base = has_sib ? decoded->raw.sib.base : decoded->raw.modrm.rm;
	const bool has_index = has_sib && (decoded->raw.sib.index != RSP || decoded->raw.rex.X);

	if (!has_modrm(decoded) || mod == 3 || decoded->mnemonic == ZYDIS_MNEMONIC_LEA ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_NOP)
		return OPERAND_NONE;
	/* Of the thread's own block, an address without a register: the stack protector's %fs:0x28.
	 */
	if (has_prefix(decoded, PREFIX_FS) || has_prefix(decoded, PREFIX_GS))
		return has_prefix(decoded, PREFIX_FS) && !has_prefix(decoded, PREFIX_GS) && !mod &&
				       has_sib && base == RBP && !has_index
			       ? OPERAND_THREAD
			       : OPERAND_ELSEWHERE;
	if (zydis_is_rip_relative(decoded))
		return is_own_data(decoder->file, zydis_target(decoded, decoder->address),
				   is_load(decoded))
			       ? OPERAND_OWN_DATA
			       : OPERAND_ELSEWHERE;
	if (decoder->has_goroutine && (base | decoded->raw.rex.B << 3) == R14 && !has_index &&
	    (uint64_t)decoded->raw.disp.value < LEAST_GOROUTINE_SIZE)
		return OPERAND_THREAD;
	if (decoded->raw.rex.B || decoded->address_width != 64 || has_index)
		return OPERAND_ELSEWHERE;
	if (base == RSP)
		return OPERAND_STACK;
	if (base == RBP && mod)
		return decoder->has_frame_pointer ? OPERAND_FRAME : OPERAND_ELSEWHERE;
	return OPERAND_ELSEWHERE;
}

static int reg_field(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.modrm.reg | decoded->raw.rex.R << 3;
}

static int rm_field(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.modrm.mod == 3 ? decoded->raw.modrm.rm | decoded->raw.rex.B << 3
					   : NO_REGISTER;
}

/* The register that it writes, apart from rsp. It knows the forms that pass arguments. */
static int written_register(const ZydisDecodedInstruction *decoded)
{
	const uint8_t opcode = decoded->opcode;

	if (decoded->mnemonic == ZYDIS_MNEMONIC_NOP || decoded->mnemonic == ZYDIS_MNEMONIC_PUSH ||
	    decoded->mnemonic == ZYDIS_MNEMONIC_CMP || decoded->mnemonic == ZYDIS_MNEMONIC_TEST)
		return NO_REGISTER;
	if (!is_in_first_map(decoded))
		return ANY_REGISTER;
	if ((opcode & 0xf8) == 0xb8)
		return (opcode & 7) | decoded->raw.rex.B << 3;
	if ((opcode < 0x40 && (opcode & 7) == 3) || opcode == 0x63 || opcode == 0x8b ||
	    opcode == 0x8d)
		return reg_field(decoded);
	if ((opcode < 0x40 && (opcode & 7) == 1) || opcode == 0x81 || opcode == 0x83 ||
	    opcode == 0x89 || opcode == 0xc1 || opcode == 0xc7)
		return rm_field(decoded);
	return opcode == 0x88 && rm_field(decoded) == NO_REGISTER ? NO_REGISTER : ANY_REGISTER;
}

static bool sets_frame_pointer(const ZydisDecodedInstruction *decoded)
{
	return is_in_first_map(decoded) && decoded->opcode == 0x89 && decoded->raw.rex.W &&
	       reg_field(decoded) == RSP && rm_field(decoded) == RBP;
}

static void follow_registers(struct decoder *decoder, const ZydisDecodedInstruction *decoded)
{
	const int written = written_register(decoded);

	if (written == RBP || written == ANY_REGISTER)
		decoder->has_frame_pointer = sets_frame_pointer(decoded);
	if (written == R14 || written == ANY_REGISTER)
		decoder->has_goroutine = false;
	if (written != RAX && written != ANY_REGISTER)
		return;
	decoder->call_number = (long)decoded->raw.imm[0].value.s;
	decoder->knows_call_number =
		written == RAX && decoded->operand_width >= 32 &&
		((decoded->mnemonic == ZYDIS_MNEMONIC_MOV && decoded->raw.imm[0].size) ||
		 (decoded->mnemonic == ZYDIS_MNEMONIC_XOR && !decoded->raw.imm[0].size &&
		  reg_field(decoded) == rm_field(decoded)));
}

static enum instruction_flow flow_of(const ZydisDecodedInstruction *decoded, uint64_t address)
{
	const bool is_relative = decoded->raw.imm[0].is_relative;
	const bool is_far = has_modrm(decoded) && decoded->raw.modrm.reg & 1;

	/* Stubs lie half a jump's reach from the module's start. */
	if ((is_relative || zydis_is_rip_relative(decoded)) &&
	    zydis_target(decoded, address) >= X86_JUMP_REACH / 2)
		return FLOW_PINNED;
	if (zydis_is_rip_relative(decoded) && decoded->address_width != 64)
		return FLOW_PINNED;
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_CALL:
		/* The stub's push would move an operand that is relative to rsp. */
		return is_far || (!is_relative && decoded->raw.modrm.rm == RSP &&
				  (decoded->raw.modrm.mod == 3 || decoded->raw.sib.base == RSP) &&
				  !decoded->raw.rex.B)
			       ? FLOW_PINNED
			       : FLOW_CALL;
	case ZYDIS_MNEMONIC_JMP:
		return is_far ? FLOW_PINNED : FLOW_END;
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_UD2:
	case ZYDIS_MNEMONIC_HLT:
		return FLOW_END;
	case ZYDIS_MNEMONIC_SYSCALL:
	case ZYDIS_MNEMONIC_SYSENTER:
	case ZYDIS_MNEMONIC_INT:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_IRETQ:
	case ZYDIS_MNEMONIC_XBEGIN:
		return FLOW_PINNED;
	default:
		return is_relative ? FLOW_BRANCH : FLOW_ON;
	}
}

static bool may_fault(const ZydisDecodedInstruction *decoded, enum operand operand)
{
	/* A branch to a bad address faults there, as it would anyway. The GOT is always mapped. */
	if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL || decoded->mnemonic == ZYDIS_MNEMONIC_JMP)
		return operand == OPERAND_ELSEWHERE && !zydis_is_rip_relative(decoded);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_RET || decoded->raw.imm[0].is_relative)
		return false;
	return !is_simple(decoded) || operand == OPERAND_ELSEWHERE;
}

/* What compilers put before a function's first statement. Without -O that stores the arguments. */
static bool is_prologue(const ZydisDecodedInstruction *decoded, enum operand operand)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_ENDBR64 || sets_frame_pointer(decoded) ||
	       (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH && (decoded->opcode & 0xf8) == 0x50) ||
	       (decoded->mnemonic == ZYDIS_MNEMONIC_SUB && written_register(decoded) == RSP) ||
	       (operand == OPERAND_FRAME &&
		(decoded->opcode == 0x89 || decoded->opcode == 0x88 || decoded->opcode == 0x11));
}

static bool lowers_stack(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_SUB && written_register(decoded) == RSP &&
	       decoded->raw.imm[0].value.s > 0;
}

static bool is_based_on_rsp(const ZydisDecodedInstruction *decoded)
{
	return has_modrm(decoded) && decoded->raw.modrm.mod != 3 && decoded->raw.modrm.rm == RSP &&
	       decoded->raw.sib.base == RSP;
}

static uint8_t red_zone_of(const struct decoder *decoder, const ZydisDecodedInstruction *decoded,
			   enum operand operand)
{
	const int64_t depth = -decoded->raw.disp.value -
			      (operand == OPERAND_FRAME ? (int64_t)decoder->frame_size : 0);

	/* Where it goes is not known, but only an address that comes from rsp can lie there. */
	if (may_fault(decoded, operand))
		return decoder->has_copied_stack_pointer || is_based_on_rsp(decoded) ? X86_RED_ZONE
										     : 0;
	if ((operand != OPERAND_STACK && operand != OPERAND_FRAME) || depth <= 0)
		return 0;
	return (uint8_t)MIN(roundup(depth, WORD), X86_RED_ZONE);
}

/* It errs towards a copy: a field that reads as rsp may be another register, or none. */
static void follow_stack(struct decoder *decoder, const ZydisDecodedInstruction *decoded)
{
	if (lowers_stack(decoded))
		decoder->frame_size += decoded->raw.imm[0].value.u;
	else if (decoded->mnemonic == ZYDIS_MNEMONIC_PUSH && decoded->operand_width == 64)
		decoder->frame_size += WORD;
	else if (sets_frame_pointer(decoded))
		decoder->frame_size = 0;
	if (!lowers_stack(decoded) && decoded->mnemonic != ZYDIS_MNEMONIC_NOP)
		decoder->has_copied_stack_pointer |=
			has_modrm(decoded)
				? reg_field(decoded) == RSP || rm_field(decoded) == RSP ||
					  (decoded->mnemonic == ZYDIS_MNEMONIC_LEA &&
					   is_based_on_rsp(decoded))
				: decoded->opcode == PUSH_RSP && !decoded->raw.rex.B;
}

static bool leaves_stack(const ZydisDecodedInstruction *decoded)
{
	return decoded->mnemonic == ZYDIS_MNEMONIC_POP ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_LEAVE ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_XCHG ||
	       decoded->mnemonic == ZYDIS_MNEMONIC_ENTER ||
	       (written_register(decoded) == RSP && !lowers_stack(decoded));
}

bool x86_decode(struct decoder *decoder, struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	uint64_t available;
	const uint8_t *code = elf_file_at(decoder->file, decoder->address, &available);
	enum operand operand;

	if (!code || !zydis_decode(code, available, &decoded))
		return false;
	operand = memory_operand(decoder, &decoded);
	*instruction = (struct instruction){
		.size = decoded.length,
		.flow = (uint8_t)flow_of(&decoded, decoder->address),
		.may_fault = may_fault(&decoded, operand),
		.is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
			      decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
		.is_prologue = is_prologue(&decoded, operand),
		.red_zone = red_zone_of(decoder, &decoded, operand),
		.leaves_stack = leaves_stack(&decoded),
		.jumps_through_got =
			decoded.mnemonic == ZYDIS_MNEMONIC_JMP && zydis_is_rip_relative(&decoded),
		.is_indirect_call =
			decoded.mnemonic == ZYDIS_MNEMONIC_CALL && !decoded.raw.imm[0].is_relative,
	};
	follow_stack(decoder, &decoded);
	follow_registers(decoder, &decoded);
	decoder->address += decoded.length;
	return true;
}
