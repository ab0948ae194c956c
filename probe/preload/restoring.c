#include "probe/preload/restoring.h"

#include "probe/core/code_lock.h"
#include "probe/preload/code_writing.h"
#include "probe/preload/sparse.h"
#include "probe/preload/target.h"

#include <errno.h>

/* The atomics here are sequentially consistent, as code_lock.h requires. */
static _Atomic bool is_held_back, has_stopped;
static bool is_refused; /* under the lock */

/* The lock's holder runs on this, since the program's own stack may be nearly full. */
SPARSE _Alignas(16) uint8_t spare_stack[2048];

bool restoring_is_possible(void)
{
	return !has_stopped && !recorder_is_restricted();
}

static bool may_apply(const struct site_table *table, const struct code_patch *patch)
{
	return restoring_is_possible() &&
	       (page_floor(patch->address) >= table->managed_end ||
		page_ceiling(patch->address + arch_jump_size) <= table->managed_start) &&
	       (arch_can_swap_live(patch) || target_is_single_threaded());
}

static bool apply(const struct site_table *table, const struct code_patch *patch, bool is_for_speed)
{
	if (!may_apply(table, patch))
		return false;
	if (!is_refused) {
		const long result = code_swap_unprotected(patch);

		is_refused = result == -EACCES || result == -EPERM;
		if (!is_refused)
			return !result && code_patch_is_applied(patch);
	}
	/* Speed alone is no reason to go round a policy against writable code. */
	if (is_for_speed || !target_is_single_threaded())
		return false;
	code_swap_through_proc(patch);
	return code_patch_is_applied(patch);
}

bool restoring_faulting_site(struct site_table *table, uint32_t index)
{
	const struct code_patch patch = site_restoration(table, &table->sites[index]);

	return apply(table, &patch, false);
}

bool restoring_hot_site(struct site_table *table, uint32_t index)
{
	const struct armed_site *site = &table->sites[index];
	struct code_patch patch = site_restoration(table, site);

	if (!(site->flags & SITE_SHARED_WITH_GUARD) && apply(table, &patch, true))
		return true;
	/* The next best is a jump past the counting, which seldom differs in more than a byte. */
	patch.to = arch_jump(patch.address, (uint64_t)table->sites + site->stub + site->displaced);
	return apply(table, &patch, true);
}

bool restoring_run(struct site_table *table, uint32_t index, site_task *task)
{
	const uint64_t mask = code_lock_take();
	const bool result =
		arch_run_on_stack(table, index, task, spare_stack + sizeof(spare_stack));

	code_lock_release(mask);
	return result;
}

bool restoring_is_held_back(void)
{
	return is_held_back;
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
