#include "probe/preload/handler_stacks.h"

#include "shm/os/sys.h"

#include <stddef.h>
#include <sys/mman.h>

_Atomic uint64_t handler_stacks_end;

bool handler_stacks_map(void)
{
	long start;

	if (handler_stacks_end)
		return true;
	start = SYS(SYS_mmap, NULL, HANDLER_STACKS_SIZE, PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (start < 0)
		return false;
	/* Most programs touch only a few pages. */
	SYS(SYS_madvise, start, HANDLER_STACKS_SIZE, MADV_NOHUGEPAGE);
	handler_stacks_end = (uint64_t)start + HANDLER_STACKS_SIZE;
	return true;
}
