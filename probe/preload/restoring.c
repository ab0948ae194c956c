#include "probe/preload/restoring.h"

#include "probe/core/code_lock.h"
#include "probe/preload/target.h"

#include <errno.h>
#include <sys/mman.h>

/* The atomics here are sequentially consistent, as code_lock.h requires. */
static _Atomic bool is_held_back, has_stopped, is_refused;

static inline bool may_restore(const struct site_table *table, const struct armed_site *site)
{
	const uint64_t address = site_address(table, site);

	return !has_stopped && !is_refused && !recorder_is_restricted() &&
	       !(site->flags & SITE_SHARED_WITH_GUARD) &&
	       (page_floor(address) >= table->managed_end ||
		page_ceiling(address + ARMED_MAX_JUMP_SIZE) <= table->managed_start) &&
	       (arch_can_swap_live(address) || target_is_single_threaded());
}

/* Under the lock. The pages stay executable, for the other threads. */
static inline bool open_pages(uint64_t start, uint64_t size)
{
	long result;

	/* The program has made them writable in some way unseen, and so they must stay. */
	if (!SYS(SYS_madvise, start, size, MADV_POPULATE_WRITE))
		return false;
	result = SYS(SYS_mprotect, start, size, PROT_READ | PROT_WRITE | PROT_EXEC);
	if (result == -EACCES || result == -EPERM)
		is_refused = true;
	return !result;
}

static inline bool restore(const struct site_table *table, const struct armed_site *site)
{
	const uint64_t address = site_address(table, site), start = page_floor(address);
	const uint64_t size = page_ceiling(address + ARMED_MAX_JUMP_SIZE) - start;
	bool is_restored;

	if (!may_restore(table, site) || !open_pages(start, size))
		return false;
	is_restored = site_restore(table, site) ||
		      arch_read_code((const uint8_t *)address) == arch_read_code(site->original);
	SYS(SYS_mprotect, start, size, PROT_READ | PROT_EXEC);
	return is_restored;
}

void restoring_hot_function(struct site_table *table, uint32_t index)
{
	_Atomic uint8_t *state = &table_tally(table, index)->state;

	if (!is_held_back && may_restore(table, &table->sites[index])) {
		const uint64_t mask = code_lock_take();

		if (!is_held_back && *state == TALLY_LAST_LAP &&
		    restore(table, &table->sites[index]))
			*state = TALLY_RESTORED;
		code_lock_release(mask);
	}
	atomic_compare_exchange_strong(state, &(uint8_t){ TALLY_LAST_LAP }, TALLY_PARKED);
}

bool restoring_before_first_call(struct site_table *table, uint32_t index)
{
	uint64_t mask;
	bool is_restored;

	if (!may_restore(table, &table->sites[index]))
		return false;
	mask = code_lock_take();
	is_restored = restore(table, &table->sites[index]);
	code_lock_release(mask);
	return is_restored;
}

void restoring_hold_back(void)
{
	is_held_back = true;
	code_lock_await();
}

void restoring_stop(void)
{
	has_stopped = true;
	code_lock_await();
}

void restoring_keep_out(struct site_table *table, uint64_t start, uint64_t end)
{
	for (uint64_t seen = table->managed_start;
	     start < seen && !atomic_compare_exchange_weak(&table->managed_start, &seen, start);)
		;
	for (uint64_t seen = table->managed_end;
	     end > seen && !atomic_compare_exchange_weak(&table->managed_end, &seen, end);)
		;
	code_lock_await();
}

bool restoring_has_stopped(void)
{
	return has_stopped;
}
