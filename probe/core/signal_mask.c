#include "probe/core/signal_mask.h"

#include "shm/os/sys.h"

#include <signal.h>

uint64_t signal_mask_set(uint64_t mask)
{
	SYS(SYS_rt_sigprocmask, SIG_SETMASK, &mask, &mask, sizeof(mask));
	return mask;
}
