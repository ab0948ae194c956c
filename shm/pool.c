#include "shm/pool.h"

#include <errno.h>
#include <string.h>

int pool_claim(struct pool_shared *shared, uint32_t slot_count, int32_t pid, uint64_t *owner)
{
	/* Relaxed: serials need only differ. */
	uint32_t serial = atomic_fetch_add_explicit(&shared->last_serial, 1, memory_order_relaxed);

	*owner = (uint64_t)(serial + 1) << 32 | (uint32_t)pid;
	/* The lowest free slot has most likely been used before, so its pages exist. */
	for (uint32_t slot = 0; slot < slot_count; slot++) {
		uint64_t free_slot = 0;

		/* Relaxed: only a hint that saves the locked instruction. */
		if (atomic_load_explicit(&shared->owners[slot], memory_order_relaxed))
			continue;
		/* Acquire pairs with the release in pool_release: we see the cleared control. */
		if (atomic_compare_exchange_strong_explicit(&shared->owners[slot], &free_slot,
							    *owner, memory_order_acquire,
							    memory_order_relaxed))
			return (int)slot;
	}
	return -ENOSPC;
}

void pool_release(struct pool_shared *shared, uint32_t slot, struct ring_control *control)
{
	if (control)
		memset(control, 0, sizeof(*control));
	/* Release pairs with the acquire in pool_claim, and publishes the cleared control. */
	atomic_store_explicit(&shared->owners[slot], 0, memory_order_release);
}
