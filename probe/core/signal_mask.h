#pragma once

#include "shm/os/sys.h"

#include <signal.h>

/* Returns the mask that it replaces. */
static inline uint64_t signal_mask_set(uint64_t mask)
{
	SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof(mask));
	return mask;
}
