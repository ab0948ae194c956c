/*
 * What the analysis of a module needs of its processor. The Makefile links collector/binary/ARCH,
 * which defines arch_of. The rest of this folder knows no instruction, register or relocation.
 */
#pragma once

#include "collector/binary/code_map.h"
#include "shm/armed_copy.h"

enum instruction_flow {
	FLOW_ON,
	FLOW_BRANCH, /* it may go on */
	FLOW_CALL,
	FLOW_END,
	FLOW_PINNED, /* it works only at its own address */
	FLOW_STAYS,  /* so does this, but a site may follow it */
};

struct instruction {
	uint8_t size;
	uint8_t flow;
	bool may_fault; /* other than on the stack, or on data that the program has protected */
	bool is_padding;
	bool is_prologue;
	uint8_t red_zone;	/* the bytes below the stack pointer that it may use */
	bool leaves_stack;	/* after it, a push might overwrite something */
	bool jumps_through_got; /* as an entry of the PLT does */
	bool is_indirect_call;
};

/* Decodes instructions one after the other. Apart from the first three members it starts as zeros.
 */
struct decoder {
	const struct elf_file *file;
	uint64_t address;
	bool has_goroutine; /* in the register that Go keeps it in, as a Go function starts */
	bool has_frame_pointer, has_copied_stack_pointer;
	uint64_t frame_size; /* the stack pointer is at least this far below the frame pointer */
	/* The number that a system call would have here, if the instructions so far fix it. */
	bool knows_call_number;
	long call_number;
};

/* The whole instructions that a jump displaces. Only padding lies between their end and its own. */
struct site {
	uint64_t address;
	uint8_t size;
	uint16_t flags; /* enum site_flag */
	uint8_t red_zone;
};

/* For a guard. It needs the sizes of a system call instruction and of a call. */
static inline uint32_t site_ticket_before(struct site site, uint32_t system_call_size,
					  uint32_t call_size)
{
	const uint32_t call = (uint32_t)site.address + site.size;

	if (site.flags & SITE_BEFORE_EXIT)
		return TICKET_BEFORE_EXIT;
	if (site.flags & SITE_BEFORE_GATE)
		return (call + call_size) | TICKET_AT_GATE;
	return site.flags & SITE_BEFORE_SYSTEM_CALL ? call + system_call_size : TICKET_GUARD;
}

static inline uint32_t site_ticket_after(struct site site)
{
	return (uint32_t)site.address | TICKET_AFTER_CALL |
	       (site.flags & SITE_AFTER_CLONE ? TICKET_AFTER_CLONE : 0) |
	       (site.flags & SITE_AFTER_BARE_READ ? TICKET_AFTER_BARE_READ : 0);
}

/* What a stub refers to. It is written as if the first site lay at address 0. */
struct stub_request {
	struct site site;
	uint32_t ticket;
	uint64_t link;
	uint64_t guard_landing; /* for SITE_SHARED_WITH_GUARD */
};

typedef void reference_handler(void *context, uint64_t address);

struct arch {
	uint32_t relative_relocation, ifunc_relocation;
	/* At a function's entry, DWARF's frame address is this register plus this offset. */
	uint32_t stack_register, entry_frame_offset;
	uint8_t red_zone; /* the bytes below the stack pointer that the ABI leaves to a function */

	bool pins_indirect_calls;

	/* The jump that arms a function: the bytes that it covers, and how far it can lead. */
	uint32_t jump_size;
	uint64_t jump_reach;
	uint64_t max_code_end; /* the rest of that reach is left for the stubs */
	/* Whether the probe can replace a jump at this address while other threads run it. */
	bool (*can_restore_at)(uint64_t site);

	/* The enum armed_flag that only this processor has. */
	uint32_t (*armed_flags_of)(const struct elf_file *file);
	/* False if no instruction starts at the decoder's address. */
	bool (*decode)(struct decoder *decoder, struct instruction *instruction);
	/* Whether this code may keep data below the stack pointer. It errs towards yes. */
	bool (*shows_red_zone)(const struct elf_file *file, struct address_range range);
	/* Whether some instruction among these may put the number in a register. */
	bool (*may_set_number)(const uint8_t *code, size_t size, uint32_t number);
	/* Marks what the code branches to, reads or takes the address of. `pieces` is an array. */
	void (*mark_targets)(struct code_map *map, struct code_piece *pieces);
	/* If the call is the gate's (see armed_copy.h), an array of what leads there. Else NULL. */
	uint64_t *(*find_gate_callers)(const struct code_map *map, const struct system_call *call);

	/* Appends the stub to the array, and fills in its record from `stub` on. */
	void (*write_stub)(uint8_t **stubs, const struct elf_file *file,
			   const struct stub_request *request, struct armed_site *record);
	/* Mends the stub for sites that lie at `sites`, and writes the jump over `code`. */
	void (*connect_stub)(uint8_t *stub, uint8_t *code, const struct armed_site *record,
			     uint64_t sites);

	/* For link orders. It reports each address outside the function that it may refer to. */
	void (*guess_references)(const struct elf_file *file, struct address_range function,
				 reference_handler *on_reference, void *context);
	/* The slot of the GOT that this entry of the PLT jumps through, or else `entry` itself. */
	uint64_t (*got_slot_of)(const struct elf_file *file, uint64_t entry);
	/* Gaps between functions hold these: from lld or mold, and from GNU as alone. */
	uint8_t linker_trap;
	const uint8_t *assembler_no_op;
	size_t assembler_no_op_size;
};

/* NULL for a file whose code this build of onset cannot read. */
const struct arch *arch_of(const struct elf_file *file);
