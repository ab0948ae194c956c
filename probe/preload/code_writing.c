#include "probe/preload/code_writing.h"

#include "shm/os/sys.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Sequentially consistent. It is set throughout, since another thread may fork at any moment. */
static _Atomic uint64_t unprotected_address;

static long protect(uint64_t address, int protection)
{
	const uint64_t start = page_floor(address);

	return SYS(SYS_mprotect, start, page_ceiling(address + ARMED_MAX_JUMP_SIZE) - start,
		   protection);
}

long code_swap_unprotected(const struct code_patch *patch)
{
	const uint64_t start = page_floor(patch->address);
	long result;

	/* If this works, the program has made them writable itself, and so they stay. */
	if (!SYS(SYS_madvise, start, patch->address + ARMED_MAX_JUMP_SIZE - start,
		 MADV_POPULATE_WRITE)) {
		arch_swap_code(patch);
		return 0;
	}
	unprotected_address = patch->address;
	result = protect(patch->address, PROT_READ | PROT_WRITE | PROT_EXEC);
	if (!result) {
		arch_swap_code(patch);
		protect(patch->address, PROT_READ | PROT_EXEC);
	}
	unprotected_address = 0;
	return result;
}

void code_protect_after_fork(void)
{
	if (unprotected_address)
		protect(atomic_exchange(&unprotected_address, 0), PROT_READ | PROT_EXEC);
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
