#include "collector/binary/unwinder.h"

#include "collector/binary/arch.h"
#include "collector/binary/go_table.h"
#include "formats/base/bytes.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <sys/stat.h>

enum {
	NO_BASE = FRAME_REGISTER_COUNT
};

/* The caller's stack pointer is `base` plus `offset`, and registers are saved relative to that. */
struct rule {
	uint8_t base;	 /* an enum frame_register, or NO_BASE if the frame cannot be left */
	uint8_t saved;	 /* a bit for each register */
	bool is_assumed; /* the module has no rule for the address */
	int32_t offset;
	int32_t places[FRAME_REGISTER_COUNT];
};

struct frame_rules {
	Elf *elf;
	Dwarf_CFI *table; /* or NULL */
	/* Go's table points into one of the next two. */
	struct go_table go;
	struct elf_file go_file;
	char *go_copy;
	uint32_t entry_frame_offset; /* as in struct arch */
	int fd;			     /* of the file if it is mapped, or -1 */
	struct stat file;
	/* libdw takes microseconds to work a rule out, and stacks repeat. */
	struct {
		uint64_t key;
		struct rule value;
	} * known;
};

/* The frame pointer points at the caller's, which the return address follows. */
static const struct rule frame_pointer_rule = {
	.base = REGISTER_FP,
	.saved = 1 << REGISTER_PC | 1 << REGISTER_FP,
	.is_assumed = true,
	.offset = 16,
	.places = { [REGISTER_PC] = -8, [REGISTER_FP] = -16 },
};

static void free_rules(struct frame_rules *rules)
{
	if (!rules)
		return;
	dwarf_cfi_end(rules->table);
	elf_end(rules->elf);
	elf_file_close(&rules->go_file);
	free(rules->go_copy);
	hmfree(rules->known);
	free(rules);
}

static void read_go_table(struct frame_rules *rules, int fd)
{
	struct go_table *go = &rules->go;

	if (!elf_file_open(&rules->go_file, fd) && arch_of(&rules->go_file)) {
		*go = go_table_find(&rules->go_file);
		rules->entry_frame_offset = arch_of(&rules->go_file)->entry_frame_offset;
	}
	if (go->bytes && rules->fd < 0) {
		rules->go_copy = memory_copy(go->bytes, go->size);
		go->bytes = (const uint8_t *)rules->go_copy;
	}
	if (!go->bytes || rules->go_copy)
		elf_file_close(&rules->go_file);
}

static struct frame_rules *read_rules(int fd, bool stays_open)
{
	struct frame_rules *rules = memory_zeroed(1, sizeof(*rules));

	rules->fd = stays_open && !fstat(fd, &rules->file) ? fd : -1;
	elf_version(EV_CURRENT);
	rules->elf = elf_begin(fd, rules->fd < 0 ? ELF_C_READ : ELF_C_READ_MMAP, NULL);
	rules->table = rules->elf ? dwarf_getcfi_elf(rules->elf) : NULL;
	read_go_table(rules, fd);
	if ((rules->table || rules->go.bytes) && !elf_cntl(rules->elf, ELF_C_FDDONE))
		return rules;
	free_rules(rules);
	return NULL;
}

static void find_base(Dwarf_Frame *frame, struct rule *rule)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) || count != 1 ||
	    operations->atom != DW_OP_bregx)
		return;
	for (int base = REGISTER_SP; base < FRAME_REGISTER_COUNT; base++)
		if (operations->number == native_registers.dwarf[base])
			rule->base = (uint8_t)base;
	rule->offset = (int32_t)operations->number2;
}

static void find_place(Dwarf_Frame *frame, enum frame_register which, struct rule *rule)
{
	Dwarf_Op room[3], *operations = room;
	size_t count = 0;

	dwarf_frame_register(frame, native_registers.dwarf[which], room, &operations, &count);
	if (count && operations[0].atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst))) {
		rule->saved |= 1 << which;
		rule->places[which] = count == 2 ? (int32_t)operations[1].number : 0;
	} else if (which == REGISTER_PC && operations) {
		/* Without operations it would still be in the link register. */
		rule->base = NO_BASE;
	}
}

/* A build may write over a module that it has run. To read past its new end would be fatal. */
static bool is_intact(const struct frame_rules *rules)
{
	struct stat now;

	return rules->fd < 0 || (!fstat(rules->fd, &now) && now.st_size == rules->file.st_size &&
				 !memcmp(&now.st_mtim, &rules->file.st_mtim, sizeof(now.st_mtim)));
}

/* Where no call pushes the return address, a function with a frame keeps it at the bottom. */
static struct rule go_rule(const struct frame_rules *rules, struct go_frame frame)
{
	const uint32_t pushed = rules->entry_frame_offset, offset = frame.size + pushed;

	return (struct rule){ .base = frame.is_outermost ? NO_BASE : REGISTER_SP,
			      .saved = offset ? 1 << REGISTER_PC : 0,
			      .offset = (int32_t)offset,
			      .places = { [REGISTER_PC] = (int32_t) - (pushed ?: offset) } };
}

static struct rule rule_at(struct frame_rules *rules, uint64_t address)
{
	const ptrdiff_t known = hmgeti(rules->known, address);
	struct rule rule = frame_pointer_rule;
	struct go_frame go_frame;
	Dwarf_Frame *frame;

	if (known >= 0)
		return rules->known[known].value;
	if (!is_intact(rules))
		return (struct rule){ .base = NO_BASE };
	if (go_table_frame_at(&rules->go, address, &go_frame)) {
		rule = go_rule(rules, go_frame);
	} else if (rules->table && !dwarf_cfi_addrframe(rules->table, address, &frame)) {
		rule = (struct rule){ .base = NO_BASE };
		find_base(frame, &rule);
		find_place(frame, REGISTER_PC, &rule);
		find_place(frame, REGISTER_FP, &rule);
		find_place(frame, REGISTER_SPARE, &rule);
		free(frame);
	}
	hmput(rules->known, address, rule);
	return rule;
}

static bool step(struct frame_rules *rules, uint64_t address, const struct stack_copy *stack,
		 struct frame_registers *registers)
{
	const struct rule rule = rules ? rule_at(rules, address) : frame_pointer_rule;
	uint64_t *values = registers->values, caller_sp;

	if (rule.base == NO_BASE || !(registers->known & 1U << rule.base))
		return false;
	caller_sp = values[rule.base] + (uint64_t)rule.offset;
	if (caller_sp < values[REGISTER_SP])
		return false;
	values[REGISTER_SP] = caller_sp;
	if (!(rule.saved & 1U << REGISTER_PC)) {
		values[REGISTER_PC] = values[REGISTER_SPARE];
		if (!(registers->known & 1U << REGISTER_SPARE))
			return false;
		registers->known &= ~(1U << REGISTER_SPARE);
	}
	for (unsigned which = 0; which < FRAME_REGISTER_COUNT; which++) {
		const uint64_t place = caller_sp + (uint64_t)rule.places[which] -
				       stack->registers.values[REGISTER_SP];

		/* Below the copy, an epilogue has popped the register already. */
		if (!(rule.saved & 1U << which) || (which != REGISTER_PC && (int64_t)place < 0))
			continue;
		if (place > stack->size || stack->size - place < sizeof(uint64_t))
			return false;
		values[which] = bytes_u64_at(stack->bytes + place);
		registers->known |= 1U << which;
	}
	values[REGISTER_PC] = native_return_address(values[REGISTER_PC]);
	return values[REGISTER_PC];
}

static bool needs_frame_pointer(struct frame_rules *rules, uint64_t address)
{
	const struct rule rule = rules ? rule_at(rules, address) : frame_pointer_rule;

	return rule.base == REGISTER_FP && !rule.is_assumed;
}

const struct unwinder dwarf_unwinder = { &native_registers, read_rules, free_rules, step,
					 needs_frame_pointer };
