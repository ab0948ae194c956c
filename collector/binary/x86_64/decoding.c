/* Decodes x86-64 code, to find every address that it leads to. */
#include "collector/binary/x86_64/shapes.h"
#include "collector/binary/x86_64/x86.h"
#include "formats/base/containers.h"
#include "formats/base/parallel.h"
#include "formats/base/search.h"

#include <pthread.h>
#include <sys/param.h>

enum {
	PIECES_PER_TASK = 512,
	/* Each thread learns the shapes anew, which less code would not repay. */
	MIN_BYTES_PER_THREAD = 1 << 20,
};

/* An address outside the code that a `lea` takes: perhaps of a switch's jump table. */
struct table_candidate {
	uint64_t address, end;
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
	struct system_call *system_calls;
	struct address_range piece;
	struct address_range own; /* the piece, if it is a function */
	uint64_t recent_lengths;  /* of its last 16 instructions, in four bits each */
	bool has_looked_for_red_zone, shows_red_zone;
	bool jumps_indirectly;
	bool has_absolute_addresses;
};

/* Looks for the ModRM and SIB bytes of an operand with a short negative distance from rsp. */
bool x86_shows_red_zone(const struct elf_file *file, struct address_range range)
{
	uint64_t available;
	const uint8_t *code = elf_file_at(file, range.start, &available);
	const uint64_t size = MIN(available, range.end - range.start);

	for (uint64_t at = 0; at + 3 <= size; at++)
		if ((code[at] & 0xc7) == 0x44 && (code[at + 1] & 7) == 4 && code[at + 2] >= 0x80)
			return true;
	return false;
}

static void mark_target(struct code_map *map, struct address_range source, uint64_t target)
{
	code_map_mark(map, target,
		      range_contains(source, target) ? MARK_FROM_INSIDE : MARK_FROM_OUTSIDE);
}

/* A cold part, or hand-written code, goes on with what the code that jumps to it has begun. */
static void mark_jump(struct scan *scan, uint64_t target)
{
	mark_target(scan->map, scan->own, target);
	if (range_contains(scan->own, target))
		return;
	if (!scan->has_looked_for_red_zone)
		scan->shows_red_zone = x86_shows_red_zone(scan->map->file, scan->piece);
	scan->has_looked_for_red_zone = true;
	if (scan->shows_red_zone)
		code_map_mark(scan->map, target, MARK_RED_ZONE);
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
			mark_jump(scan, range.start + at + 2 + (uint64_t)(int8_t)code[at + 1]);
		else if (is_long && at + 5 <= size)
			mark_jump(scan,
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

static void add_system_call(struct scan *scan, uint64_t address)
{
	struct system_call call = { address, address, scan->own };

	for (uint64_t lengths = scan->recent_lengths; lengths; lengths >>= 4)
		call.lead_in -= lengths & 15;
	arrput(scan->system_calls, call);
}

/* `next` is the address after the instruction, and `end` points there. */
static void scan_instruction(struct scan *scan, struct x86_shape shape, const uint8_t *end,
			     uint64_t next)
{
	const uint8_t *immediate = end - shape.immediate_size;
	uint64_t target;

	switch (shape.role) {
	case X86_ROLE_BRANCH:
		mark_jump(scan, next + read_immediate(immediate, shape.immediate_size));
		return;
	case X86_ROLE_CALL:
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
		code_map_mark(scan->map, target, MARK_POINTED_AT);
		arrput(scan->tables,
		       ((struct table_candidate){
			       .address = target, .end = UINT64_MAX, .user = scan->own }));
		break;
	case X86_ROLE_INDIRECT_JUMP:
		scan->jumps_indirectly = true;
		break;
	case X86_ROLE_SYSTEM_CALL:
		add_system_call(scan, next - shape.length);
		break;
	default:
		break;
	}
	if (scan->has_absolute_addresses && shape.immediate_size >= 4)
		code_map_mark(scan->map, read_immediate(immediate, shape.immediate_size),
			      MARK_POINTED_AT);
}

static void scan_range(struct scan *scan, struct address_range range, bool is_function)
{
	const size_t first_table = arrlenu(scan->tables), first_call = arrlenu(scan->system_calls);
	uint64_t available;
	const uint8_t *code = elf_file_at(scan->map->file, range.start, &available);
	bool is_clean = true;

	if (!code || range.start >= range.end)
		return;
	if (range.end - range.start > available)
		range.end = range.start + available;
	scan->own = is_function ? range : (struct address_range){ 0 };
	scan->piece = range;
	scan->recent_lengths = 0;
	scan->jumps_indirectly = scan->has_looked_for_red_zone = false;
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
		scan->recent_lengths = scan->recent_lengths << 4 | shape.length;
	}
	if (!is_clean) {
		scan_raw(scan, code, range);
		code_map_mark(scan->map, range.start, MARK_UNCLEAR);
		/* They are more likely to be data. */
		if (scan->system_calls)
			arrsetlen(scan->system_calls, first_call);
	}
	for (size_t index = first_table; index < arrlenu(scan->tables); index++)
		scan->tables[index].user_jumps_indirectly = scan->jumps_indirectly;
}

static int compare_tables(const void *left, const void *right)
{
	return COMPARE(((const struct table_candidate *)left)->address,
		       ((const struct table_candidate *)right)->address);
}

/* An array of those whose user may be a switch, by address. Each ends where any other begins. */
static struct table_candidate *find_jump_tables(const struct table_candidate *candidates)
{
	struct table_candidate *tables = NULL;

	array_each(candidate, candidates)
		if (candidate->user_jumps_indirectly)
			arrput(tables, *candidate);
	array_sort(tables, compare_tables);
	array_each(candidate, candidates) {
		const size_t below = partition_point(table, tables, arrlenu(tables),
						     table->address < candidate->address);

		if (below)
			tables[below - 1].end = MIN(tables[below - 1].end, candidate->address);
	}
	/* Of several uses of one table, only the last has been given its end. */
	for (size_t index = arrlenu(tables); index-- > 1;)
		if (tables[index - 1].address == tables[index].address)
			tables[index - 1].end = tables[index].end;
	return tables;
}

/* Position-independent tables hold offsets from their own start. */
static void scan_jump_tables(struct code_map *map, const struct table_candidate *candidates)
{
	struct table_candidate *tables = find_jump_tables(candidates);

	array_each(table, tables) {
		uint64_t size;
		const uint8_t *bytes = elf_file_at(map->file, table->address, &size);

		size = MIN(size, table->end - table->address);
		for (uint64_t at = 0; at + 4 <= size; at += 4) {
			const uint64_t target = table->address + x86_read_displacement(bytes + at);

			if (!range_contains(map->span, target))
				break;
			mark_target(map, table->user, target);
			if (!range_contains(table->user, target))
				code_map_mark(map, target, MARK_RED_ZONE);
		}
	}
	arrfree(tables);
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
			scan_range(&scan, job->pieces[index].range, job->pieces[index].is_function);
		pthread_mutex_lock(&job->lock);
	}
	array_each(table, scan.tables)
		arrput(job->tables, *table);
	array_each(call, scan.system_calls)
		arrput(job->map->system_calls, *call);
	pthread_mutex_unlock(&job->lock);
	arrfree(scan.tables);
	arrfree(scan.system_calls);
	x86_shapes_free(&scan.shapes);
	return NULL;
}

static int compare_system_calls(const void *left, const void *right)
{
	return COMPARE(((const struct system_call *)left)->address,
		       ((const struct system_call *)right)->address);
}

void x86_mark_targets(struct code_map *map, struct code_piece *pieces)
{
	struct scan_job job = { .map = map, .pieces = pieces, .lock = PTHREAD_MUTEX_INITIALIZER };

	parallel_run((map->span.end - map->span.start) / MIN_BYTES_PER_THREAD, scan_pieces, &job);
	scan_jump_tables(map, job.tables);
	array_sort(map->system_calls, compare_system_calls);
	arrfree(job.tables);
}
