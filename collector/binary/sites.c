#include "collector/binary/sites.h"

#include "formats/base/containers.h"
#include "formats/base/search.h"

#include <string.h>
#include <sys/param.h>

enum {
	/* Of those that a function starts with. Further on, a site seldom gets better. */
	MAX_INSTRUCTIONS = 16,
	MAX_SYSTEM_CALL_LEAD_IN = 17,
	NEAR_IN_BARE_CODE = 256, /* bytes, where no function's extent is known */
};

/* What speaks against a site. Each outweighs all that come before it. */
enum drawback {
	/* It is restored only while the process has one thread. */
	DRAWBACK_CROSSES_CACHE_LINE = 1 << 0,
	/* Mocks save the bytes of a jump at the function's start, and would get a part of this one.
	 */
	DRAWBACK_OVERLAPS_START = 1 << 1,
	/* With a line table, a debugger that attaches later may break on any statement. */
	DRAWBACK_COVERS_STATEMENT = 1 << 2,
	/* A call that faults on its way there goes unrecorded. */
	DRAWBACK_FOLLOWS_FAULT = 1 << 3,
	/* See SITE_MAY_FAULT. */
	DRAWBACK_MAY_FAULT = 1 << 4,
	/* Such a debugger puts a function's breakpoint at the prologue's end. */
	DRAWBACK_COVERS_BREAKPOINT = 1 << 5,
	DRAWBACK_NO_SITE = 1 << 6,
};

struct placed_instruction {
	uint64_t address;
	struct instruction instruction;
};

/* A function's first instructions, decoded as they are needed. */
struct opening {
	const struct code_map *map;
	const struct arch *arch;
	struct address_range function;
	uint64_t limit;
	bool has_line_table;
	bool is_go;
	struct decoder decoder;
	struct placed_instruction decoded[MAX_INSTRUCTIONS + ARMED_MAX_JUMP_SIZE];
	size_t count;
	uint64_t prologue_end; /* as far as it is decoded */
};

static unsigned marks_at(const struct code_map *map, uint64_t address)
{
	return code_map_marks(map, address, address + 1);
}

/* NULL if there is none. */
static const struct placed_instruction *instruction_at(struct opening *opening, size_t index)
{
	while (opening->count <= index) {
		struct placed_instruction *next = &opening->decoded[opening->count];

		next->address = opening->decoder.address;
		if (!opening->arch->decode(&opening->decoder, &next->instruction))
			return NULL;
		if (next->instruction.is_prologue && opening->prologue_end == next->address)
			opening->prologue_end = opening->decoder.address;
		opening->count++;
	}
	return &opening->decoded[index];
}

/*
 * Go takes a fault outside its functions for the call of a bad address, and panics in the caller.
 * It finds that only while there is no frame. A displaced call would write to a red zone.
 */
static enum skip_reason judge_in_go(const struct opening *opening,
				    const struct placed_instruction *placed,
				    const struct site *site)
{
	struct go_frame frame;

	if (placed->instruction.may_fault &&
	    (!go_table_frame_at(opening->map->go, placed->address, &frame) || frame.size))
		return SKIP_MAY_FAULT;
	return placed->instruction.flow == FLOW_CALL && site->red_zone ? SKIP_NOT_MOVABLE
								       : SKIP_NONE;
}

/* Walks the instructions that a jump would cover, from number `first` on. */
static enum skip_reason measure_site(struct opening *opening, size_t first, struct site *site)
{
	const uint64_t jump_end = site->address + opening->arch->jump_size;
	enum skip_reason reason;
	bool has_ended = false;

	for (uint64_t at = site->address, index = first; at < jump_end; index++) {
		const struct placed_instruction *placed = instruction_at(opening, index);
		const struct instruction *instruction = placed ? &placed->instruction : NULL;

		if ((has_ended || at >= opening->function.end) &&
		    !(instruction && instruction->is_padding))
			return at < opening->function.end ? SKIP_BRANCHED_INTO : SKIP_TOO_SMALL;
		if (!instruction)
			return SKIP_NOT_DECODED;
		if (index > first && marks_at(opening->map, at) & MARK_POINTED_AT)
			return SKIP_BRANCHED_INTO;
		at += instruction->size;
		if (has_ended)
			continue;
		if (instruction->flow == FLOW_PINNED || instruction->flow == FLOW_STAYS ||
		    (instruction->is_indirect_call && opening->arch->pins_indirect_calls))
			return SKIP_NOT_MOVABLE;
		/* It would return into the jump. */
		if (instruction->flow == FLOW_CALL && at < jump_end)
			return SKIP_NOT_MOVABLE;
		if (opening->is_go && (reason = judge_in_go(opening, placed, site)) != SKIP_NONE)
			return reason;
		site->size += instruction->size;
		site->flags |= instruction->may_fault ? SITE_MAY_FAULT : 0;
		has_ended = instruction->flow == FLOW_END;
	}
	if (jump_end > opening->limit)
		return SKIP_TOO_SMALL;
	if (code_map_marks(opening->map, site->address + 1, jump_end) & MARKS_OF_BRANCHES)
		return opening->function.end < jump_end ? SKIP_TOO_SMALL : SKIP_BRANCHED_INTO;
	if (code_map_marks(opening->map, site->address, site->address + site->size) &
	    (MARK_GUARD_START | MARK_GUARDED))
		return SKIP_NOT_MOVABLE;
	return SKIP_NONE;
}

static unsigned drawbacks_of(const struct opening *opening, struct site site, uint8_t first_size)
{
	unsigned drawbacks = site.flags & SITE_MAY_FAULT ? DRAWBACK_MAY_FAULT : 0;

	if (!opening->arch->can_restore_at(site.address))
		drawbacks |= DRAWBACK_CROSSES_CACHE_LINE;
	if (site.address > opening->function.start &&
	    site.address < opening->function.start + opening->arch->jump_size)
		drawbacks |= DRAWBACK_OVERLAPS_START;

	if (opening->has_line_table && site.size > first_size)
		drawbacks |= DRAWBACK_COVERS_STATEMENT;
	if (opening->prologue_end > site.address &&
	    opening->prologue_end < site.address + site.size)
		drawbacks |= DRAWBACK_COVERS_BREAKPOINT;
	return drawbacks;
}

/* Whether all that gets to instruction `index` has come through the function's entry. */
static bool may_move_to(struct opening *opening, size_t index)
{
	const struct placed_instruction *passed = instruction_at(opening, index - 1);
	const struct placed_instruction *next = instruction_at(opening, index);
	unsigned marks;

	if (!next || next->address >= opening->function.end ||
	    (passed->instruction.flow != FLOW_ON && passed->instruction.flow != FLOW_STAYS) ||
	    passed->instruction.leaves_stack)
		return false;
	marks = code_map_marks(opening->map, passed->address + 1, next->address + 1);
	/* -fpatchable-function-entry lists the no-ops after an endbr64, but nothing jumps there. */
	if (marks & MARK_FROM_OUTSIDE || (marks_at(opening->map, next->address) & MARK_POINTED_AT &&
					  !next->instruction.is_padding))
		return false;
	/* A loop leads here, which is harmless only if the entry is the one way into the loop. */
	return !(marks & MARK_FROM_INSIDE) ||
	       !(code_map_marks(opening->map, next->address, opening->function.end) &
		 MARK_FROM_OUTSIDE);
}

/* Tables of absolute addresses may lead to a cold part, which only its name would give away. */
static bool enters_with_red_zone(const struct opening *opening)
{
	const struct elf_file *file = opening->map->file;
	const unsigned marks = marks_at(opening->map, opening->function.start);

	return marks & MARK_RED_ZONE || (marks & MARK_POINTED_AT && !(marks & MARK_NAMED) &&
					 opening->arch->shows_red_zone(file, opening->function));
}

enum skip_reason site_choose(const struct site_search *search, struct address_range function,
			     uint64_t limit, struct site *site)
{
	const struct code_map *map = search->map;
	const bool is_go = code_map_is_go(map, function.start);
	struct opening opening = { .map = map,
				   .arch = arch_of(map->file),
				   .function = function,
				   .limit = limit,
				   .has_line_table = search->has_line_table,
				   .is_go = is_go,
				   .decoder = { map->file, function.start, .has_goroutine = is_go },
				   .prologue_end = function.start };
	const uint8_t whole_zone = is_go ? 0 : opening.arch->red_zone;
	uint8_t red_zone = enters_with_red_zone(&opening) ? whole_zone : 0;
	unsigned least = DRAWBACK_NO_SITE, on_the_way = 0;
	enum skip_reason first_reason = SKIP_NOT_DECODED;

	for (size_t index = 0; instruction_at(&opening, index); index++) {
		const struct placed_instruction *first = &opening.decoded[index];
		/* A loop that leads back here brings along whatever the function has stored. */
		const bool is_in_loop =
			code_map_marks(map, function.start, first->address + 1) & MARK_FROM_INSIDE;
		struct site candidate = { .address = first->address,
					  .flags = is_in_loop ? SITE_IN_LOOP : 0,
					  .red_zone = MAX(is_in_loop ? whole_zone : 0, red_zone) };
		const enum skip_reason reason = measure_site(&opening, index, &candidate);
		const unsigned drawbacks =
			reason == SKIP_NONE ? on_the_way | drawbacks_of(&opening, candidate,
									first->instruction.size)
					    : least;

		if (!index || opening.decoded[index - 1].instruction.flow == FLOW_STAYS)
			first_reason = reason;
		if (drawbacks < least) {
			least = drawbacks;
			*site = candidate;
		}
		if (marks_at(map, first->address) & MARK_GUARD_START && least == DRAWBACK_NO_SITE) {
			*site = *site_find_guard(search->guards, first->address);
			site->flags = SITE_SHARED_WITH_GUARD | (candidate.flags & SITE_IN_LOOP);
			site->red_zone = candidate.red_zone;
			return SKIP_NONE;
		}
		on_the_way |= first->instruction.may_fault ? DRAWBACK_FOLLOWS_FAULT : 0;
		if (!is_go || !first->instruction.may_fault)
			red_zone = MAX(red_zone, first->instruction.red_zone);
		if (least <= on_the_way || index + 1 == MAX_INSTRUCTIONS ||
		    !may_move_to(&opening, index + 1))
			break;
	}
	return least == DRAWBACK_NO_SITE ? first_reason : SKIP_NONE;
}

bool site_fits(const struct code_map *map, struct address_range function, struct site *site)
{
	struct opening opening = { .map = map,
				   .arch = arch_of(map->file),
				   .function = function,
				   .limit = map->span.end,
				   .is_go = code_map_is_go(map, site->address),
				   .decoder = { .file = map->file, .address = site->address } };

	return measure_site(&opening, 0, site) == SKIP_NONE;
}

const struct site *site_find_guard(const struct site *guards, uint64_t address)
{
	const size_t passed =
		partition_point(guard, guards, arrlenu(guards), guard->address < address);

	return passed < arrlenu(guards) && guards[passed].address == address ? &guards[passed]
									     : NULL;
}

/* Decodes the instructions that lead straight to the call, and nothing else leads between. */
static size_t read_lead_in(const struct code_map *map, const struct system_call *call,
			   struct decoder *decoder, struct placed_instruction *decoded)
{
	size_t count = 0;

	*decoder = (struct decoder){ .file = map->file, .address = call->lead_in };
	while (decoder->address < call->address && count < MAX_SYSTEM_CALL_LEAD_IN) {
		struct placed_instruction *next = &decoded[count++];

		next->address = decoder->address;
		if (!arch_of(map->file)->decode(decoder, &next->instruction))
			break;
		/* The decoding may be out of step: the entry of a signal return starts a byte
		 * early. */
		if (code_map_marks(map, next->address + 1, decoder->address) &
		    (MARKS_OF_BRANCHES | MARK_POINTED_AT))
			return 0;
		if (next->instruction.flow != FLOW_ON ||
		    marks_at(map, decoder->address) & (MARKS_OF_BRANCHES | MARK_POINTED_AT)) {
			*decoder =
				(struct decoder){ .file = map->file, .address = decoder->address };
			count = 0;
		}
	}
	return decoder->address == call->address ? count : 0;
}

bool site_may_have_number(const struct code_map *map, const struct system_call *call,
			  uint32_t number)
{
	const uint64_t start = call->function.end
				       ? call->function.start
				       : MAX(call->address, map->span.start + NEAR_IN_BARE_CODE) -
						 NEAR_IN_BARE_CODE;
	uint64_t available;
	const uint8_t *code = elf_file_at(map->file, start, &available);

	return code && arch_of(map->file)->may_set_number(
			       code, MIN(available, MAX(call->function.end, call->address) - start),
			       number);
}

struct site *sites_for_guards(struct code_map *map, uint32_t *flags)
{
	const uint32_t jump_size = arch_of(map->file)->jump_size;
	struct site *guards = NULL;

	array_each(call, map->system_calls) {
		struct placed_instruction decoded[MAX_SYSTEM_CALL_LEAD_IN];
		struct site guard = { call->address, 0, SITE_IS_GUARD,
				      arch_of(map->file)->red_zone };
		struct decoder decoder;
		size_t count = read_lead_in(map, call, &decoder, decoded);

		/* Unwinders know a return from a signal by its very bytes. */
		if (decoder.knows_call_number && decoder.call_number == SYS_rt_sigreturn && count)
			code_map_mark(map, decoded[count - 1].address, MARK_GUARDED);
		/* A guard could overrun the small stack that such a call often has. */
		if (decoder.knows_call_number && armed_is_exec(decoder.call_number))
			*flags |= ARMED_EXECS_INLINE;
		if (decoder.knows_call_number && !armed_needs_guard(decoder.call_number))
			continue;
		/* A fault in loading the arguments would show the stub, but a blind spot is worse.
		 */
		while (guard.size < jump_size && count &&
		       !decoded[count - 1].instruction.leaves_stack) {
			guard.address = decoded[--count].address;
			guard.size += decoded[count].instruction.size;
		}
		/* What leaves no room is nearly always a loop that waits. */
		if (guard.size < jump_size || !call->function.end) {
			if (!call->function.end || !site_may_have_number(map, call, SYS_futex))
				*flags |= ARMED_HAS_UNGUARDED_CALLS;
			continue;
		}
		code_map_mark(map, guard.address, MARK_GUARD_START);
		for (uint64_t at = guard.address + 1; at < call->address; at++)
			code_map_mark(map, at, MARK_GUARDED);
		arrput(guards, guard);
	}
	return guards;
}
