#include "probe/preload/own_code.h"

#include "probe/core/code_lock.h"
#include "probe/preload/code_writing.h"
#include "probe/preload/modules.h"
#include "probe/preload/restoring.h"
#include "probe/preload/target.h"

#include <sys/mman.h>

#define HUGE_PAGE_SIZE (UINT64_C(2) << 20)

struct change {
	uint64_t start, end;
	long number;
	const long *arguments;
};

static struct change change_of(uint64_t start, uint64_t size)
{
	return (struct change){ .start = start, .end = start + page_ceiling(size) };
}

static bool is_within(const struct site_table *table, const struct armed_site *site,
		      const struct change *change)
{
	const uint64_t address = site_address(table, site);

	return address >= change->start && address + arch_jump_size <= change->end;
}

/* The first function's site at or after the address. */
static uint32_t find_site(const struct site_table *table, uint64_t address)
{
	uint32_t low = 0;

	for (uint32_t high = table->function_count; low < high;) {
		const uint32_t middle = low + (high - low) / 2;

		if (site_address(table, &table->sites[middle]) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Other threads run on meanwhile, and might run something that is neither the old nor the new. */
static bool give_back(const struct site_table *table, const struct armed_site *site, bool is_hot)
{
	const struct code_patch patch = site_restoration(table, site);

	return ((is_hot ? arch_can_swap_live(&patch) : arch_can_swap_cold(&patch)) ||
		target_is_single_threaded()) &&
	       arch_swap_code(&patch);
}

/*
 * A mock saves a function's first bytes, makes them writable, and later puts them back. If they end
 * within the site, that joins the start of our jump to the end of the original.
 */
static void mend_site(const struct site_table *table, const struct armed_site *site)
{
	struct code_patch patch = site_restoration(table, site);
	const code_bytes jump = patch.from;

	patch.from = arch_read_code((const uint8_t *)patch.address);
	for (unsigned bits = 8;
	     bits < 8U * arch_jump_size && patch.from != jump && patch.from != patch.to; bits += 8)
		if (patch.from == (patch.to >> bits << bits | (jump & ((UINT64_C(1) << bits) - 1))))
			code_swap_unprotected(&patch);
}

/* The program has had this range writable, and is about to protect it again. */
static void mend(struct site_table *table, const struct change *change)
{
	const struct change range = {
		.start =
			change->start > table->managed_start ? change->start : table->managed_start,
		.end = change->end < table->managed_end ? change->end : table->managed_end,
	};
	uint64_t mask;

	/* It fails where reading would fault. */
	if (range.start >= range.end || recorder_is_restricted() ||
	    SYS(SYS_madvise, range.start, range.end - range.start, MADV_POPULATE_READ))
		return;
	mask = code_lock_take();
	for (uint32_t index = find_site(table, range.start);
	     index < table->function_count && is_within(table, &table->sites[index], &range);
	     index++)
		mend_site(table, &table->sites[index]);
	code_lock_release(mask);
}

static void disarm(struct site_table *table, const struct change *change)
{
	const struct armed_site *guards = table->sites + table->function_count;
	uint32_t unseen = 0;
	bool has_lost_guard = false;

	for (const struct armed_site *guard = guards; guard < guards + table->guard_count;
	     guard++) {
		if (!is_within(table, guard, change))
			continue;
		restoring_stop();
		has_lost_guard |= give_back(table, guard, true);
	}
	if (has_lost_guard && table->is_for_system_calls)
		recorder_note(NOTE_SYSTEM_CALLS_UNSEEN, 1);
	for (uint32_t index = find_site(table, change->start);
	     index < table->function_count && is_within(table, &table->sites[index], change);
	     index++) {
		_Atomic uint8_t *state = &table_tally(table, index)->state;

		if (!give_back(table, &table->sites[index], *state == TALLY_PARKED))
			continue;
		/* An uncalled one stays so, since the program may put back bytes that it saved. */
		if (*state == TALLY_UNCALLED)
			unseen++;
		else
			*state = TALLY_RESTORED;
	}
	if (unseen)
		recorder_note(NOTE_DISARMED, unseen);
}

/*
 * The very call that the program is about to make opens the pages, so any filter allows it. Where a
 * module was just unloaded they may be the program's data by now, which holds none of our jumps.
 */
static void before_protection(struct site_table *table, const void *context)
{
	const struct change *change = context;
	const long *arguments = change->arguments;
	const bool has_key = change->number == SYS_pkey_mprotect && (int)arguments[3] > 0;

	if (!(arguments[2] & PROT_WRITE))
		mend(table, change);
	restoring_keep_out(table, change->start, change->end);
	/* A key may forbid this thread to write. */
	if (arguments[2] & PROT_WRITE && !has_key &&
	    !SYS(change->number, arguments[0], arguments[1], arguments[2], arguments[3]))
		disarm(table, change);
}

void own_code_expect_protection(long number, const long *arguments)
{
	struct change change = change_of((uint64_t)arguments[0], (uint64_t)arguments[1]);

	change.number = number;
	change.arguments = arguments;
	modules_visit(change.start, change.end, before_protection, &change);
}

static void note_replacement(struct site_table *table, const struct change *change)
{
	uint32_t uncalled = 0;

	for (uint32_t index = find_site(table, change->start);
	     index < table->function_count && is_within(table, &table->sites[index], change);
	     index++)
		uncalled += table_tally(table, index)->state == TALLY_UNCALLED;
	if (uncalled)
		recorder_note(NOTE_CODE_REPLACED, uncalled);
	if (table->is_for_system_calls)
		recorder_note(NOTE_SYSTEM_CALLS_UNSEEN, 1);
}

static void before_replacement(struct site_table *table, const void *context)
{
	const struct change *change = context;

	restoring_keep_out(table, change->start, change->end);
	note_replacement(table, change);
}

void own_code_expect_replacement(uint64_t start, uint64_t size)
{
	const struct change change = change_of(start, size);

	modules_visit(change.start, change.end, before_replacement, &change);
}

/* The copy's pages come back with their jumps, and the module's own without. */
static void before_discard(struct site_table *table, const void *context)
{
	if (table->is_in_place)
		note_replacement(table, context);
}

void own_code_expect_discard(uint64_t start, uint64_t size)
{
	const struct change change = change_of(start, size);

	modules_visit(change.start, change.end, before_discard, &change);
}

/* Whether an uncalled function in this range, outside what is known to be changed, lost its jump.
 */
static bool has_lost_jump(struct site_table *table, const struct change *range)
{
	for (uint32_t index = find_site(table, range->start);
	     index < table->function_count && is_within(table, &table->sites[index], range);
	     index++) {
		const uint64_t address = site_address(table, &table->sites[index]);
		const uint64_t page = page_floor(address);

		if (table_tally(table, index)->state != TALLY_UNCALLED ||
		    (address >= table->managed_start && address < table->managed_end))
			continue;
		/* It fails where reading would fault. */
		return !SYS(SYS_madvise, page, address + arch_jump_size - page,
			    MADV_POPULATE_READ) &&
		       arch_read_code((const uint8_t *)address) !=
			       site_jump(table, &table->sites[index]);
	}
	return false;
}

void own_code_check(struct site_table *table)
{
	const uint64_t first = site_address(table, table->sites);
	const uint64_t last = site_address(table, &table->sites[table->function_count - 1]);

	for (uint64_t start = first - first % HUGE_PAGE_SIZE; start <= last;
	     start += HUGE_PAGE_SIZE) {
		const struct change range = change_of(start, HUGE_PAGE_SIZE);

		if (has_lost_jump(table, &range))
			note_replacement(table, &range);
	}
}
