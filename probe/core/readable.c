#include "probe/core/readable.h"

#include "shm/os/page.h"
#include "shm/os/sys.h"

#include <errno.h>

/* This call reads eight bytes of a mask before it finds that -1 is no way to apply one. */
bool memory_is_readable(const void *start, size_t size)
{
	const uint64_t first = (uint64_t)start & ~UINT64_C(7);

	for (uint64_t address = first; address - first < (uint64_t)start - first + size;
	     address = page_ceiling(address + 1))
		if (!address ||
		    SYS(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) == -EFAULT)
			return false;
	return true;
}
