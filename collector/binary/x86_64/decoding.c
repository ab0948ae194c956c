/* Decodes x86-64 code, to find every address that it leads to. */
#include "collector/binary/x86_64/shapes.h"
#include "collector/binary/x86_64/x86.h"
#include "collector/binary/x86_64/zydis.h"
#include "formats/base/containers.h"
#include "formats/base/parallel.h"

#include <pthread.h>
#include <sys/param.h>

enum {
	PIECES_PER_TASK = 512,
	/* Each thread learns the shapes anew, which less code would not repay. */
	MIN_BYTES_PER_THREAD = 1 << 20,
};

/* An address outside the code that a `lea` takes: perhaps of a switch's jump table. */
struct table_candidate {
	uint64_t address;
	struct address_range user;
	bool user_jumps_indirectly;
};

/* What the threads share. The lock guards the members after it. */
struct scan_job {
	struct code_map *map;
	struct code_piece *pieces;
	pthread_mutex_t lock;
	size_t next_piece;
	struct table_candidate *tables;
};

/* One thread's. */
struct scan {
	struct code_map *map;
	struct x86_shapes shapes;
	struct table_candidate *tables;
	struct address_range own; /* empty for code without an unwind entry */
	bool jumps_indirectly;
	bool has_absolute_addresses;
};

bool x86_decode(const struct elf_file *file, uint64_t address, struct instruction *instruction)
{
	ZydisDecodedInstruction decoded;
	uint64_t available;
	const uint8_t *code = elf_file_at(file, address, &available);

	if (!code || !zydis_decode(code, available, &decoded))
		return false;
	*instruction = (struct instruction){
		.size = decoded.length,
		.is_padding = decoded.mnemonic == ZYDIS_MNEMONIC_NOP ||
			      decoded.mnemonic == ZYDIS_MNEMONIC_INT3,
		.jumps_through_got =
			decoded.mnemonic == ZYDIS_MNEMONIC_JMP && decoded.raw.modrm.rm == 5,
	};
	return true;
}

static void mark_target(struct code_map *map, struct address_range source, uint64_t target)
{
	code_map_mark(map, target,
		      range_contains(source, target) ? MARK_FROM_INSIDE : MARK_FROM_OUTSIDE);
}

/* Where decoding cannot be trusted, any byte that could start a branch is taken as one. */
static void scan_raw(struct scan *scan, const uint8_t *code, struct address_range range)
{
	const uint64_t size = range.end - range.start;

	for (uint64_t at = 0; at + 2 <= size; at++) {
		const uint8_t opcode = code[at];
		const bool is_short =
			(opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || opcode == 0xeb;
		const bool is_long = opcode == 0xe8 || opcode == 0xe9 ||
				     (at && code[at - 1] == 0x0f && (opcode & 0xf0) == 0x80);

		if (is_short)
			mark_target(scan->map, scan->own,
				    range.start + at + 2 + (uint64_t)(int8_t)code[at + 1]);
		else if (is_long && at + 5 <= size)
			mark_target(scan->map, scan->own,
				    range.start + at + 5 + x86_read_displacement(code + at + 1));
	}
}

/* With its sign extended. */
static uint64_t read_immediate(const uint8_t *bytes, size_t size)
{
	uint64_t whole;

	if (size == 1)
		return (uint64_t)(int8_t)bytes[0];
	if (size == 2)
		return (uint64_t)(int16_t)(bytes[0] | bytes[1] << 8);
	if (size == 4)
		return x86_read_displacement(bytes);
	memcpy(&whole, bytes, sizeof(whole));
	return whole;
}

/* `next` is the address after the instruction, and `end` points there. */
static void scan_instruction(struct scan *scan, struct x86_shape shape, const uint8_t *end,
			     uint64_t next)
{
	const uint8_t *immediate = end - shape.immediate_size;
	uint64_t target;

	switch (shape.role) {
	case X86_ROLE_BRANCH:
		mark_target(scan->map, scan->own,
			    next + read_immediate(immediate, shape.immediate_size));
		return;
	case X86_ROLE_ACCESS:
		target = next + x86_read_displacement(immediate - 4);
		/* Code that is read as data must keep its first byte too. */
		code_map_mark(scan->map, target, MARK_FROM_OUTSIDE);
		code_map_mark(scan->map, target + 1, MARK_FROM_OUTSIDE);
		break;
	case X86_ROLE_LOAD_ADDRESS:
		target = next + x86_read_displacement(immediate - 4);
		mark_target(scan->map, scan->own, target);
		arrput(scan->tables,
		       ((struct table_candidate){ .address = target, .user = scan->own }));
		break;
	case X86_ROLE_INDIRECT_JUMP:
		scan->jumps_indirectly = true;
		break;
	default:
		break;
	}
	if (scan->has_absolute_addresses && shape.immediate_size >= 4)
		code_map_mark(scan->map, read_immediate(immediate, shape.immediate_size),
			      MARK_POINTED_AT);
}

static void scan_range(struct scan *scan, struct address_range range, bool has_unwind_entry)
{
	const size_t first_table = arrlenu(scan->tables);
	uint64_t available;
	const uint8_t *code = elf_file_at(scan->map->file, range.start, &available);
	bool is_clean = true;

	if (!code || range.start >= range.end)
		return;
	if (range.end - range.start > available)
		range.end = range.start + available;
	scan->own = has_unwind_entry ? range : (struct address_range){ 0 };
	scan->jumps_indirectly = false;
	for (uint64_t address = range.start; address < range.end;) {
		const uint8_t *bytes = code + (address - range.start);
		const struct x86_shape shape =
			x86_shapes_find(&scan->shapes, bytes, range.end - address);

		if (!shape.length) {
			is_clean = false;
			address++;
			continue;
		}
		address += shape.length;
		scan_instruction(scan, shape, bytes + shape.length, address);
	}
	if (!is_clean)
		scan_raw(scan, code, range);
	for (size_t index = first_table; index < arrlenu(scan->tables); index++)
		scan->tables[index].user_jumps_indirectly = scan->jumps_indirectly;
}

static int compare_tables(const void *left, const void *right)
{
	return COMPARE(((const struct table_candidate *)left)->address,
		       ((const struct table_candidate *)right)->address);
}

/* Position-independent tables hold offsets from their own start, and end where the next begins. */
static void scan_jump_tables(struct code_map *map, struct table_candidate *tables)
{
	size_t following = 0;

	array_sort(tables, compare_tables);
	array_each(table, tables) {
		uint64_t size;
		const uint8_t *bytes = elf_file_at(map->file, table->address, &size);

		while (following < arrlenu(tables) && tables[following].address <= table->address)
			following++;
		if (following < arrlenu(tables) &&
		    tables[following].address - table->address < size)
			size = tables[following].address - table->address;
		for (uint64_t at = 0; table->user_jumps_indirectly && at + 4 <= size; at += 4) {
			const uint64_t target = table->address + x86_read_displacement(bytes + at);

			if (!range_contains(map->span, target))
				break;
			mark_target(map, table->user, target);
		}
	}
}

/* Takes tasks until none is left. */
static void *scan_pieces(void *context)
{
	struct scan_job *job = context;
	struct scan scan = { .map = job->map,
			     .has_absolute_addresses = job->map->file->header.e_type == ET_EXEC };

	pthread_mutex_lock(&job->lock);
	while (job->next_piece < arrlenu(job->pieces)) {
		const size_t first = job->next_piece;
		const size_t end = MIN(first + PIECES_PER_TASK, arrlenu(job->pieces));

		job->next_piece = end;
		code_map_report(job->map, job->pieces[first].range.start);
		pthread_mutex_unlock(&job->lock);
		for (size_t index = first; index < end; index++)
			scan_range(&scan, job->pieces[index].range,
				   job->pieces[index].has_unwind_entry);
		pthread_mutex_lock(&job->lock);
	}
	array_each(table, scan.tables)
		arrput(job->tables, *table);
	pthread_mutex_unlock(&job->lock);
	arrfree(scan.tables);
	x86_shapes_free(&scan.shapes);
	return NULL;
}

void x86_mark_targets(struct code_map *map, struct code_piece *pieces)
{
	struct scan_job job = { .map = map, .pieces = pieces, .lock = PTHREAD_MUTEX_INITIALIZER };

	parallel_run((map->span.end - map->span.start) / MIN_BYTES_PER_THREAD, scan_pieces, &job);
	scan_jump_tables(map, job.tables);
	arrfree(job.tables);
}
