/* Decodes AArch64 code, to find every address that it leads to. */
#include "collector/binary/aarch64/a64.h"
#include "formats/base/containers.h"

#include <sys/param.h>

enum {
	REGISTER_COUNT = 32,
	LEAD_IN_BYTES = 16 * A64_INSTRUCTION_SIZE,
	PIECES_PER_REPORT = 512,
	/* For a table whose index is not seen to be compared. */
	MAX_UNCHECKED_CASES = 256,
};

/* A switch loads an entry of its table, adds that to a base, and jumps there. */
struct jump_table {
	uint64_t address, base;
	uint32_t case_count; /* or 0 */
	uint8_t entry_size, shift;
	bool is_signed;
};

struct scan {
	struct code_map *map;
	struct address_range piece;
	struct address_range own; /* the piece, if it is a function */
	/*
	 * What the last adrp gave each register, and the last whole address. An adrp may lie far
	 * from its uses, so nothing is forgotten within a piece. A false mark at worst moves a
	 * site.
	 */
	uint64_t pages[REGISTER_COUNT], addresses[REGISTER_COUNT];
	uint32_t fresh_pages; /* the registers that nothing has written since */
	uint32_t compared_count;
	struct jump_table table;
};

static void mark_target(const struct scan *scan, uint64_t target)
{
	code_map_mark(scan->map, target,
		      range_contains(scan->own, target) ? MARK_FROM_INSIDE : MARK_FROM_OUTSIDE);
}

/* Code that is read as data must keep its bytes. */
static void mark_access(const struct scan *scan, uint64_t target)
{
	code_map_mark(scan->map, target, MARK_FROM_OUTSIDE);
	code_map_mark(scan->map, target + 1, MARK_FROM_OUTSIDE);
}

static void mark_address(struct scan *scan, uint32_t word, uint64_t target)
{
	scan->addresses[a64_destination(word)] = target;
	mark_target(scan, target);
	code_map_mark(scan->map, target, MARK_POINTED_AT);
}

static void mark_cases(const struct scan *scan)
{
	const struct jump_table *table = &scan->table;
	const unsigned unused_bits = 64 - 8U * table->entry_size;
	uint64_t size;
	const uint8_t *entries = elf_file_at(scan->map->file, table->address, &size);

	size = MIN(size, (uint64_t)(table->case_count ?: MAX_UNCHECKED_CASES) * table->entry_size);
	for (uint64_t at = 0; at + table->entry_size <= size; at += table->entry_size) {
		uint64_t entry = 0, target;

		memcpy(&entry, entries + at, table->entry_size);
		if (table->is_signed)
			entry = (uint64_t)((int64_t)(entry << unused_bits) >> unused_bits);
		target = table->base + (entry << table->shift);
		if (!range_contains(table->case_count ? scan->map->span : scan->piece, target))
			break;
		mark_target(scan, target);
	}
}

static void follow_switch(struct scan *scan, uint32_t word)
{
	const uint64_t operand = scan->addresses[a64_source(word)];
	struct jump_table *table = &scan->table;

	if ((word & 0x7fc0001f) == 0x7100001f) { /* cmp with a constant */
		scan->compared_count = a64_field(word, 10, 12) + 1;
	} else if ((word & 0x3f200c00) == 0x38200800 && a64_field(word, 22, 2)) { /* indexed load */
		*table = (struct jump_table){ .address = operand,
					      .case_count = scan->compared_count,
					      .entry_size = (uint8_t)(1 << a64_field(word, 30, 2)),
					      .is_signed = a64_field(word, 23, 1) };
	} else if ((word & 0xff000000) == 0x8b000000 && table->address) { /* add of registers */
		const bool extends = a64_field(word, 21, 1);

		table->base = operand ?: scan->addresses[a64_field(word, 16, 5)];
		table->shift = (uint8_t)a64_field(word, 10, 3);
		table->is_signed |= extends && a64_field(word, 15, 1);
	} else if (a64_is_indirect_branch(word)) {
		if (table->base && !a64_field(word, 21, 2))
			mark_cases(scan);
		*table = (struct jump_table){ 0 };
		scan->compared_count = 0;
	}
}

static void scan_instruction(struct scan *scan, uint32_t word, uint64_t address)
{
	const uint64_t page = scan->pages[a64_source(word)];

	if (a64_is_direct_branch(word))
		mark_target(scan, a64_target(word, address));
	else if (a64_is_adrp(word))
		/* With its lowest bit set, since a page at 0 is a page too. */
		scan->pages[a64_destination(word)] = a64_target(word, address) | 1;
	else if (a64_is_adr(word))
		mark_address(scan, word, a64_target(word, address));
	else if (a64_is_literal_load(word))
		mark_access(scan, a64_target(word, address));
	else if (a64_adds_offset(word) && page)
		mark_address(scan, word, page - 1 + a64_offset(word));
	else if (a64_accesses_offset(word) && scan->fresh_pages & 1U << a64_source(word))
		mark_access(scan, page - 1 + a64_offset(word));
	else if (word == A64_SYSTEM_CALL)
		arrput(scan->map->system_calls,
		       ((struct system_call){
			       address, address - MIN(address - scan->piece.start, LEAD_IN_BYTES),
			       scan->own }));
	else
		follow_switch(scan, word);
	scan->fresh_pages &= a64_is_call(word) ? 0 : ~(1U << a64_destination(word));
	scan->fresh_pages |= (uint32_t)a64_is_adrp(word) << a64_destination(word);
}

static void scan_piece(struct code_map *map, const struct code_piece *piece)
{
	const uint64_t start = roundup(piece->range.start, A64_INSTRUCTION_SIZE);
	struct scan scan = { .map = map, .piece = { start, piece->range.end } };
	uint64_t size;
	const uint8_t *code = elf_file_at(map->file, start, &size);

	if (start >= piece->range.end)
		return;
	if (piece->is_function)
		scan.own = piece->range;
	size = MIN(size, piece->range.end - start);
	for (uint64_t at = 0; at + A64_INSTRUCTION_SIZE <= size; at += A64_INSTRUCTION_SIZE) {
		const uint32_t word = a64_read(code + at);

		if (!a64_may_be_instruction(word))
			code_map_mark(map, start, MARK_UNCLEAR);
		scan_instruction(&scan, word, start + at);
	}
}

/* Instructions of one size are decoded too quickly for threads to help. */
void a64_mark_targets(struct code_map *map, struct code_piece *pieces)
{
	for (size_t index = 0; index < arrlenu(pieces); index++) {
		if (index % PIECES_PER_REPORT == 0)
			code_map_report(map, pieces[index].range.start);
		scan_piece(map, &pieces[index]);
	}
}
