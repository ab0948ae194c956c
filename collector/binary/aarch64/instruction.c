/* What an AArch64 instruction does, as far as that decides whether a stub may run it. */
#include "collector/binary/aarch64/a64.h"
#include "formats/base/containers.h"

#define MAX_DATA_ADDRESS (UINT64_C(1) << 31)
#define PLT_LOAD UINT32_C(0xf9400211) /* ldr x17, [x16] */

enum {
	STACK_ALIGNMENT = 16,
	GOROUTINE_REGISTER = 28,
	/* The fields of a goroutine that prologues read. */
	GO_STACK_GUARD = 0x10,
	GO_PANIC = 0x20,
};

static bool is_hint(uint32_t word)
{
	return (word & 0xfffff01f) == A64_NOP;
}

static bool is_memory_access(uint32_t word)
{
	return (word & 0x0a000000) == 0x08000000;
}

static bool is_pair_access(uint32_t word)
{
	return (word & 0x3a000000) == 0x28000000;
}

/* A plain load or store of one register, at an offset of nine bits. */
static bool accesses_short_offset(uint32_t word)
{
	return (word & 0x3b200000) == 0x38000000;
}

static bool is_plain_access(uint32_t word)
{
	return is_pair_access(word) || accesses_short_offset(word) || a64_accesses_offset(word);
}

/* add or sub, with a constant. */
static bool adds_constant(uint32_t word)
{
	return (word & 0x3f800000) == 0x11000000;
}

/* Where an indirect branch may land, under BTI. Signing the return address counts as that too. */
static bool is_landing_pad(uint32_t word)
{
	return (word & 0xffffff3f) == 0xd503241f || /* bti */
	       (word & 0xffffffbf) == 0xd503233f || /* paciasp, pacibsp */
	       (word & 0xfffffbff) == 0xdac1a3fe || /* paciasppc, pacibsppc */
	       word == 0xd50324ff;		    /* pacm, which changes the next instruction */
}

/* No jump, and no access of a stub, may come between it and its neighbours. */
static bool is_part_of_sequence(uint32_t word)
{
	return (word & 0x3f800000) == 0x08000000 || /* exclusive loads and stores */
	       (word & 0x3b200c00) == 0x19000400 || /* the three steps of a copy or a fill */
	       (word & 0xfffffc00) == 0x0420bc00 || (word & 0xff3ee000) == 0x04102000; /* movprfx */
}

/* The stubs are in reach of all the code, and an adrp in them of the first 2 GiB. */
static bool is_in_reach(const struct elf_file *file, uint32_t word, uint64_t address)
{
	const uint64_t target = a64_target(word, address);

	if (a64_is_adr(word) || a64_is_adrp(word))
		return target < MAX_DATA_ADDRESS && a64_destination(word) != A64_STACK_POINTER;
	array_each(segment, file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    target - segment->p_vaddr < segment->p_filesz)
			return true;
	return false;
}

static enum instruction_flow flow_of(const struct decoder *decoder, uint32_t word)
{
	/* Some literal loads would need a spare register, and the next instruction does as well. */
	if (is_landing_pad(word) || a64_is_literal_load(word))
		return FLOW_STAYS;
	if (a64_is_relative(word) && !is_in_reach(decoder->file, word, decoder->address))
		return FLOW_PINNED;
	if (a64_is_direct_branch(word))
		return a64_is_jump(word) ? FLOW_END : a64_is_call(word) ? FLOW_CALL : FLOW_BRANCH;
	if (a64_is_indirect_branch(word))
		return a64_field(word, 21, 1) ? FLOW_CALL : FLOW_END;
	/* svc, brk and their like; and the checks and returns that name where they were signed. */
	if (is_part_of_sequence(word) || (word & 0xff000000) == 0xd4000000 ||
	    (word & 0xffc0001f) == 0xf380001f || (word & 0xffc0001f) == 0x5500001f)
		return FLOW_PINNED;
	return word <= UINT16_MAX ? FLOW_END : FLOW_ON;
}

static bool may_fault(const struct decoder *decoder, uint32_t word)
{
	const unsigned base = a64_source(word);

	if (a64_is_relative(word) || is_landing_pad(word) || word == A64_NOP)
		return false;
	if (decoder->has_goroutine && a64_accesses_offset(word) && base == GOROUTINE_REGISTER)
		return a64_offset(word) != GO_STACK_GUARD && a64_offset(word) != GO_PANIC;
	if (is_memory_access(word))
		return !is_plain_access(word) ||
		       !(base == A64_STACK_POINTER ||
			 (base == A64_FRAME_POINTER && decoder->has_frame_pointer));
	/* A branch to a bad address faults there, as it would anyway. Not so a bad signature. */
	if (a64_is_indirect_branch(word))
		return a64_field(word, 10, 6);
	/* The rest are safe only if every processor has them. A program may try out the others. */
	return !(((word & 0x1c000000) == 0x10000000 && (word & 0x1f800000) != 0x11800000) ||
		 (word & 0x1e000000) == 0x0a000000 || /* logic and sums of registers */
		 (word & 0x1fe00000) == 0x1a800000 || /* csel */
		 (word & 0x1f000000) == 0x1b000000 || /* products */
		 (word & 0x7fe0c000) == 0x1ac00000 || /* quotients and shifts */
		 (word & 0x7fffe800) == 0x5ac00000 || /* rbit, rev16, clz, cls */
		 (word & 0x5fa00000) == 0x1e200000 || /* single and double precision */
		 (word & 0xffffffe0) == 0xd53bd040);  /* mrs of the thread pointer */
}

/* Whether it may leave the stack pointer where a stub could not push. */
static bool leaves_stack(uint32_t word)
{
	const bool is_to_stack_pointer =
		a64_destination(word) == A64_STACK_POINTER && !a64_field(word, 29, 1);

	/* The handler keeps their registers, but not their modes or the first-fault register. */
	if (a64_is_scalable(word))
		return true;
	if (is_memory_access(word) && a64_source(word) != A64_STACK_POINTER)
		return false;
	if (is_pair_access(word))
		return a64_field(word, 23, 1) &&
		       (word & 0xc0000000 ? a64_field(word, 15, 1) : a64_field(word, 15, 2));
	if (accesses_short_offset(word))
		return (a64_field(word, 10, 1) && a64_field(word, 12, 9) % STACK_ALIGNMENT) ||
		       (!a64_field(word, 10, 1) &&
			a64_signed_field(word, 12, 9) < -(int64_t)sizeof(uint64_t));
	if (is_memory_access(word))
		return !a64_accesses_offset(word);
	if (adds_constant(word) && is_to_stack_pointer)
		return a64_source(word) != A64_STACK_POINTER ||
		       (!a64_field(word, 22, 1) && a64_field(word, 10, 12) % STACK_ALIGNMENT);
	/* Go stores a large frame's head through such a copy before it lowers the pointer. */
	if (adds_constant(word))
		return a64_source(word) == A64_STACK_POINTER && a64_field(word, 30, 1);
	return a64_destination(word) == A64_STACK_POINTER &&
	       (((word & 0x1f800000) == 0x12000000 && a64_field(word, 29, 2) != 3) || /* and, orr */
		((word & 0x1f200000) == 0x0b200000 && is_to_stack_pointer));	      /* add, sub */
}

/* It errs towards yes. */
static bool may_write(uint32_t word, unsigned which)
{
	if (is_hint(word))
		return false;
	if (is_memory_access(word) && !a64_accesses_offset(word))
		return a64_destination(word) == which || a64_source(word) == which ||
		       a64_field(word, 10, 5) == which || a64_field(word, 16, 5) == which;
	return a64_destination(word) == which;
}

static void follow_registers(struct decoder *decoder, uint32_t word, enum instruction_flow flow)
{
	if (may_write(word, A64_FRAME_POINTER))
		decoder->has_frame_pointer =
			a64_adds_offset(word) && a64_source(word) == A64_STACK_POINTER;
	if (may_write(word, GOROUTINE_REGISTER))
		decoder->has_goroutine = false;
	if ((flow == FLOW_ON || flow == FLOW_STAYS) && !may_write(word, A64_CALL_NUMBER_REGISTER))
		return;
	decoder->knows_call_number = a64_is_move(word);
	decoder->call_number = a64_field(word, 5, 16);
}

bool a64_decode(struct decoder *decoder, struct instruction *instruction)
{
	uint64_t available;
	const uint8_t *code = elf_file_at(decoder->file, decoder->address, &available);
	uint32_t word;

	if (available < A64_INSTRUCTION_SIZE || decoder->address % A64_INSTRUCTION_SIZE ||
	    !a64_may_be_instruction(word = a64_read(code)))
		return false;
	/* A jump covers no other instruction, so the end of the prologue does not matter. */
	*instruction = (struct instruction){
		.size = A64_INSTRUCTION_SIZE,
		.flow = (uint8_t)flow_of(decoder, word),
		.may_fault = may_fault(decoder, word),
		.is_padding = word == A64_NOP || !word || word == A64_LINKER_TRAP * 0x01010101U,
		.leaves_stack = leaves_stack(word),
		.jumps_through_got = a64_is_adrp(word) && available >= 2 * sizeof(word) &&
				     (a64_read(code + sizeof(word)) & 0xffc003ff) == PLT_LOAD,
		.is_indirect_call = a64_is_indirect_branch(word) && a64_field(word, 21, 1),
	};
	follow_registers(decoder, word, instruction->flow);
	decoder->address += A64_INSTRUCTION_SIZE;
	return true;
}
