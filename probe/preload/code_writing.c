#include "probe/preload/code_writing.h"

#include "shm/os/sys.h"

#include <fcntl.h>
#include <sys/mman.h>

long code_swap_unprotected(const struct code_patch *patch)
{
	const uint64_t start = page_floor(patch->address);
	const uint64_t size = page_ceiling(patch->address + ARMED_MAX_JUMP_SIZE) - start;
	/* If this works, the program has made them writable in some way unseen, and so they stay.
	 */
	const bool is_writable = !SYS(SYS_madvise, start, size, MADV_POPULATE_WRITE);
	const long result =
		is_writable ? 0
			    : SYS(SYS_mprotect, start, size, PROT_READ | PROT_WRITE | PROT_EXEC);

	if (result)
		return result;
	arch_swap_code(patch);
	if (!is_writable)
		SYS(SYS_mprotect, start, size, PROT_READ | PROT_EXEC);
	return 0;
}

long code_open_proc(void)
{
	return SYS(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
}

void code_swap_through_proc(const struct code_patch *patch)
{
	const long fd = code_open_proc();

	if (fd >= 0 && arch_read_code((const uint8_t *)patch->address) == patch->from)
		SYS(SYS_pwrite64, fd, &patch->to, ARMED_MAX_JUMP_SIZE, patch->address);
	sys_close(fd);
}
