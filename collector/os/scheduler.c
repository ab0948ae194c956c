#include "collector/os/scheduler.h"

#include "shm/os/sys.h"

#include <linux/sched.h>

enum {
	SHORTEST_SLICE_NS = 100 * 1000,
};

/* struct sched_attr, whose header clashes with the C library's. */
struct scheduling {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice_ns, deadline_ns, period_ns;
};

void scheduler_favour_wake_ups(void)
{
	struct scheduling own = { 0 };

	/* The reset would also take a raised priority away from the children. */
	if (SYS(SYS_sched_getattr, 0, &own, sizeof(own), 0) || own.policy != SCHED_NORMAL ||
	    own.nice < 0)
		return;
	own.flags = SCHED_FLAG_RESET_ON_FORK;
	own.slice_ns = SHORTEST_SLICE_NS;
	SYS(SYS_sched_setattr, 0, &own, 0);
}
