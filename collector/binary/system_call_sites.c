#include "collector/binary/system_call_sites.h"

#include "collector/binary/sites.h"
#include "formats/base/containers.h"
#include "formats/base/search.h"

#include <sys/param.h>

enum {
	/* A stub has room for so many, with their references and the jump back. */
	MAX_DISPLACED = ARMED_MAX_REFERENCES - 1,
	MAX_BRANCHES = 2,
	/* Unwind entries end before a clone, since they would be wrong in the child. */
	LONGEST_TAIL = 32,
	EXIT_LEAD_IN = 48,
	NEAR_THE_CALL = 16,
	LONGEST_BLOCK = 256,
	LONGEST_EXIT = 96,
	MARKS_OF_ENTRIES = MARKS_OF_BRANCHES | MARK_POINTED_AT,
};

/* A system call instruction, or a call of the gate. */
struct watched_call {
	struct system_call call;
	uint64_t end;
	bool is_at_gate;
	bool knows_number;
	long number;
	struct site before; /* its size is 0 if there is no room */
	uint64_t earliest;  /* where that site could start at most */
};

static struct address_range function_at(const struct unwind_entry *entries, uint64_t address)
{
	const size_t passed =
		partition_point(entry, entries, arrlenu(entries), entry->range.start <= address);

	return passed && range_contains(entries[passed - 1].range, address)
		       ? entries[passed - 1].range
		       : (struct address_range){ address, address };
}

static int by_address(const void *left, const void *right)
{
	return COMPARE(((const struct watched_call *)left)->call.address,
		       ((const struct watched_call *)right)->call.address);
}

static void keep_whole(struct code_map *map, uint64_t start, uint64_t end)
{
	for (uint64_t at = start; at < end; at++)
		code_map_mark(map, at, MARK_GUARDED);
}

/* Outside any known function, decoding is in step from the last place that a branch leads to. */
static uint64_t lead_in_of(const struct code_map *map, struct address_range function, uint64_t call)
{
	uint64_t start = function.start;

	while (function.start == function.end && start + LONGEST_BLOCK > call &&
	       start > map->span.start &&
	       !(code_map_marks(map, start, start + 1) & MARKS_OF_BRANCHES))
		start--;
	return start + LONGEST_BLOCK > call ? start : function.start;
}

/* The handler of a cancellation compares addresses with the gate's, so nothing in it may move. */
static struct watched_call *list_calls(struct code_map *map, const struct unwind_entry *entries)
{
	const struct arch *arch = arch_of(map->file);
	struct watched_call *calls = NULL;

	array_each(call, map->system_calls) {
		uint64_t *callers = arch->find_gate_callers(map, call);

		if (!callers)
			arrput(calls, (struct watched_call){ .call = *call });
		if (!callers && call->lead_in == call->address)
			arrlast(calls).call.lead_in = function_at(entries, call->address - 1).start;
		if (callers && call->function.end)
			keep_whole(map, call->function.start, call->address);
		array_each(caller, callers) {
			const struct address_range function = function_at(entries, *caller);

			arrput(calls,
			       ((struct watched_call){
				       { *caller, lead_in_of(map, function, *caller), function },
				       .is_at_gate = true }));
		}
		arrfree(callers);
	}
	array_sort(calls, by_address);
	return calls;
}

struct lead_in_step {
	uint64_t address;
	struct instruction instruction;
};

/*
 * An array of the instructions before the call. It is empty if they do not end there. The decoding
 * may be out of step, since the unwind entry of a signal return starts a byte early. So near the
 * call it starts anew wherever something leads into an instruction.
 */
static struct lead_in_step *read_up_to(const struct code_map *map, struct watched_call *watched)
{
	const struct arch *arch = arch_of(map->file);
	const uint64_t call = watched->call.address;
	struct decoder decoder = { .file = map->file, .address = watched->call.lead_in };
	struct lead_in_step *steps = NULL, step = { .address = decoder.address };

	while (step.address < call && arch->decode(&decoder, &step.instruction)) {
		arrput(steps, step);
		for (uint64_t at = step.address + 1; at < decoder.address; at++) {
			if (at + NEAR_THE_CALL < call ||
			    !(code_map_marks(map, at, at + 1) & MARKS_OF_ENTRIES))
				continue;
			decoder = (struct decoder){ .file = map->file, .address = at };
			array_clear(steps);
		}
		step.address = decoder.address;
		/* What jumps here may bring another number. */
		if (code_map_marks(map, step.address, step.address + 1) & MARKS_OF_BRANCHES)
			decoder.knows_call_number = false;
	}
	watched->knows_number = decoder.knows_call_number && !watched->is_at_gate;
	watched->number = decoder.call_number;
	if (step.address != watched->call.address || !arch->decode(&decoder, &step.instruction) ||
	    (watched->is_at_gate && step.instruction.flow != FLOW_CALL))
		arrfree(steps);
	watched->end = decoder.address;
	return steps;
}

static void find_site_before(const struct code_map *map, struct watched_call *watched)
{
	const struct arch *arch = arch_of(map->file);
	const uint64_t call = watched->call.address;
	struct lead_in_step *steps = read_up_to(map, watched);
	unsigned branches = 0;

	for (size_t taken = 1; taken <= arrlenu(steps) && taken <= MAX_DISPLACED; taken++) {
		const struct lead_in_step *step = &steps[arrlenu(steps) - taken];
		const enum instruction_flow flow = step->instruction.flow;

		branches += flow == FLOW_BRANCH;
		if ((flow != FLOW_ON && flow != FLOW_BRANCH) || branches > MAX_BRANCHES ||
		    code_map_marks(map, step->address + 1, call + 1) & MARKS_OF_ENTRIES)
			break;
		watched->earliest = step->address;
		if (!watched->before.size && call - step->address >= arch->jump_size)
			watched->before =
				(struct site){ step->address, (uint8_t)(call - step->address),
					       SITE_IS_GUARD | SITE_BEFORE_SYSTEM_CALL |
						       (watched->is_at_gate ? SITE_BEFORE_GATE : 0),
					       arch->red_zone };
	}
	arrfree(steps);
}

static bool has_number(const struct watched_call *watched, long number)
{
	return watched->knows_number && watched->number == number;
}

static bool may_be_followed(const struct watched_call *watched)
{
	return !watched->knows_number || armed_is_followed(watched->number);
}

/* An exit is not recorded anyway. It lies in a tight loop, with its number set just before. */
static bool is_exit(const struct code_map *map, const struct watched_call *watched)
{
	const struct arch *arch = arch_of(map->file);
	const uint64_t call = watched->call.address;
	const uint64_t start = MAX(watched->call.function.start, call - MIN(call, EXIT_LEAD_IN));
	uint64_t available;
	const uint8_t *code = elf_file_at(map->file, start, &available);

	if (watched->knows_number || watched->is_at_gate || !watched->call.function.end || !code)
		return has_number(watched, SYS_exit) || has_number(watched, SYS_exit_group);
	return arch->may_set_number(code, call - start, SYS_exit) ||
	       arch->may_set_number(code, call - start, SYS_exit_group);
}

/* The number 0 takes only two bytes to set, and glibc has a function that starts so. */
static bool add_site_after_bare_read(struct site **sites, const struct code_map *map,
				     const struct watched_call *watched)
{
	struct site after = { watched->end, 0, 0, arch_of(map->file)->red_zone };

	if (!has_number(watched, SYS_read) ||
	    code_map_marks(map, watched->call.address, watched->end + 1) & MARKS_OF_ENTRIES ||
	    !site_fits(map, watched->call.function, &after))
		return false;
	after.flags = SITE_AFTER_SYSTEM_CALL | SITE_AFTER_BARE_READ;
	arrput(*sites, after);
	return true;
}

static uint16_t flags_after(const struct watched_call *watched)
{
	return SITE_AFTER_SYSTEM_CALL |
	       (watched->knows_number && armed_is_clone(watched->number) ? SITE_AFTER_CLONE : 0);
}

/*
 * `next` may be NULL. Where two calls are close, the one site between them serves both. False if
 * the return will not be seen.
 */
static bool add_site_after(struct site **sites, const struct code_map *map,
			   const struct watched_call *watched, struct watched_call *next)
{
	struct address_range function = watched->call.function;
	struct site after = { watched->end, 0, 0, arch_of(map->file)->red_zone };

	/* A thread of musl's unmaps its own stack, and then exits. */
	if (next && has_number(next, SYS_exit) && next->call.address < watched->end + NEAR_THE_CALL)
		return false;
	if (function.end < watched->end)
		function = (struct address_range){ watched->end, watched->end + LONGEST_TAIL };
	if (site_fits(map, function, &after)) {
		after.flags = flags_after(watched);
		arrput(*sites, after);
		return true;
	}
	if (!next || !next->before.size || next->earliest > watched->end)
		return false;
	next->before.address = watched->end;
	next->before.size = (uint8_t)(next->call.address - watched->end);
	next->before.flags |= flags_after(watched);
	return true;
}

static bool is_wanted(const struct watched_call *watched, uint32_t flags)
{
	/* Unwinders know a return from a signal by its very bytes. An exit may have no stack. */
	if (has_number(watched, SYS_rt_sigreturn) || has_number(watched, SYS_exit))
		return false;
	return flags & ARMED_FOR_SYSTEM_CALLS || may_be_followed(watched) ||
	       armed_is_expected(watched->number);
}

/* Whether the call may be one for which `is_of_kind` holds. A loop sets its number beforehand. */
static bool may_be(const struct code_map *map, const struct watched_call *watched,
		   bool (*is_of_kind)(long number))
{
	if (watched->knows_number)
		return is_of_kind(watched->number);
	if (watched->is_at_gate || site_may_have_number(map, &watched->call, SYS_futex))
		return false;
	for (uint32_t number = 0; number <= SYS_clone3; number++)
		if (is_of_kind(number) && site_may_have_number(map, &watched->call, number))
			return true;
	return false;
}

/* Returns the flags for a call that will pass unseen. */
static uint32_t miss(const struct code_map *map, const struct watched_call *watched)
{
	if (is_exit(map, watched))
		return 0;
	return ARMED_MISSES_SYSTEM_CALLS |
	       (may_be(map, watched, armed_needs_guard) ? ARMED_HAS_UNGUARDED_CALLS : 0) |
	       (may_be(map, watched, armed_starts_process) ? ARMED_MISSES_OWN_CALLS : 0);
}

/* glibc's _exit has its calls in a tight loop. Its start will do, if that leads straight there. */
static void add_site_before_exit(struct site **sites, const struct code_map *map,
				 const struct watched_call *watched)
{
	const struct arch *arch = arch_of(map->file);
	const struct address_range function = watched->call.function;
	struct site site = { function.start, 0,
			     SITE_IS_GUARD | SITE_BEFORE_SYSTEM_CALL | SITE_BEFORE_EXIT,
			     arch->red_zone };
	struct decoder decoder = { .file = map->file, .address = function.start };
	struct instruction instruction = { .flow = FLOW_ON };

	if (!function.end || function.end - function.start > LONGEST_EXIT ||
	    !site_may_have_number(map, &watched->call, SYS_exit_group) ||
	    (arrlen(*sites) && arrlast(*sites).address >= function.start))
		return;
	while (decoder.address < function.end && arch->decode(&decoder, &instruction) &&
	       instruction.flow == FLOW_ON)
		if (site.size < arch->jump_size)
			site.size += instruction.size;
	if (site.size >= arch->jump_size && instruction.flow == FLOW_END &&
	    !(code_map_marks(map, site.address + 1, site.address + site.size) & MARKS_OF_ENTRIES))
		arrput(*sites, site);
}

static uint32_t add_sites(struct site **sites, const struct code_map *map,
			  const struct watched_call *watched, struct watched_call *next,
			  uint32_t flags)
{
	if (!watched->before.size && flags & ARMED_HAS_OWN_CALLS && is_exit(map, watched))
		add_site_before_exit(sites, map, watched);
	if (!watched->before.size)
		return flags & ARMED_FOR_SYSTEM_CALLS &&
				       add_site_after_bare_read(sites, map, watched)
			       ? 0
			       : miss(map, watched);
	arrput(*sites, watched->before);
	if (!(flags & ARMED_FOR_SYSTEM_CALLS) && !may_be_followed(watched))
		return 0;
	if (add_site_after(sites, map, watched, next) || !(flags & ARMED_HAS_OWN_CALLS) ||
	    !may_be_followed(watched) || has_number(watched, SYS_mmap))
		return 0;
	/* What the probe begins before such a call, it must be able to end. */
	if (watched->before.flags & SITE_AFTER_SYSTEM_CALL)
		arrlast(*sites).flags &=
			~(SITE_IS_GUARD | SITE_BEFORE_SYSTEM_CALL | SITE_BEFORE_GATE);
	else
		(void)arrpop(*sites);
	return miss(map, watched);
}

/* Function sites keep clear of these, but may lead on to one that comes before a call. */
static void mark_sites(struct code_map *map, const struct site *sites)
{
	array_each(site, sites) {
		keep_whole(map, site->address,
			   site->address + MAX(site->size, arch_of(map->file)->jump_size));
		if (!(site->flags & SITE_AFTER_SYSTEM_CALL))
			code_map_mark(map, site->address, MARK_GUARD_START);
	}
}

struct site *sites_around_system_calls(struct code_map *map, const struct unwind_entry *entries,
				       uint32_t *flags)
{
	struct watched_call *calls = list_calls(map, entries);
	struct site *sites = NULL;
	uint32_t missed = 0;

	array_each(watched, calls) {
		find_site_before(map, watched);
		if (is_wanted(watched, *flags) || has_number(watched, SYS_rt_sigreturn))
			keep_whole(map, watched->before.address,
				   watched->before.address + watched->before.size);
		if (!is_wanted(watched, *flags))
			watched->before.size = 0;
	}
	array_each(watched, calls)
		if (is_wanted(watched, *flags))
			missed |= add_sites(&sites, map, watched,
					    watched < &arrlast(calls) ? watched + 1 : NULL, *flags);
	mark_sites(map, sites);
	/* The wrappers stand before a C library that has no calls of its own to follow. */
	*flags |= missed & ((*flags & ARMED_FOR_SYSTEM_CALLS ? ARMED_MISSES_SYSTEM_CALLS : 0) |
			    (*flags & ARMED_HAS_OWN_CALLS
				     ? ARMED_HAS_UNGUARDED_CALLS | ARMED_MISSES_OWN_CALLS
				     : 0));
	arrfree(calls);
	return sites;
}

bool sites_around_call(struct code_map *map, const struct system_call *call, uint16_t flags,
		       struct site **sites)
{
	struct watched_call watched = { *call, .is_at_gate = true };

	find_site_before(map, &watched);
	if (!watched.before.size ||
	    code_map_marks(map, watched.before.address, watched.end) & MARK_GUARDED ||
	    !add_site_after(sites, map, &watched, NULL))
		return false;
	arrlast(*sites).flags |= flags;
	watched.before.flags |= flags;
	arrput(*sites, watched.before);
	mark_sites(map, *sites);
	return true;
}
