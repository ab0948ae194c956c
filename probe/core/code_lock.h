/*
 * Held while the probe has a page of the program's code writable. The holder blocks all signals and
 * waits for nothing, so a wait for it ends, and never has to give up.
 *
 * To forbid such changes, set a flag that the holder checks, and then await the lock. All of this
 * is sequentially consistent: either the holder sees the flag, or the waiter sees the holder.
 */
#pragma once

#include "probe/core/recorder_state.h"
#include "probe/core/signal_mask.h"

void code_lock_await(void);

/* It makes system calls. Returns what code_lock_release needs. */
static inline uint64_t code_lock_take(void)
{
	const uint64_t mask = signal_mask_set(UINT64_MAX);

	while (atomic_exchange(&recorder.process->is_code_locked, true))
		code_lock_await();
	return mask;
}

static inline void code_lock_release(uint64_t mask)
{
	recorder.process->is_code_locked = false;
	signal_mask_set(mask);
}
