#include "probe/core/code_lock.h"

void code_lock_await(void)
{
	/* A yield would not let a holder of lower priority run. */
	static const struct timespec pause = { .tv_nsec = 1000 };

	while (recorder.process && recorder.process->is_code_locked)
		SYS(SYS_nanosleep, &pause, NULL);
}
