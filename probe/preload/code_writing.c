#include "probe/preload/code_writing.h"

#include "shm/os/sys.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>

/* Sequentially consistent. They are set throughout, since another thread may fork at any moment. */
static _Atomic uint64_t unprotected_address;
static _Atomic int its_protection;

static long protect(uint64_t address, int protection)
{
	const uint64_t start = page_floor(address);

	return SYS(SYS_mprotect, start, page_ceiling(address + arch_jump_size) - start, protection);
}

static bool is_writable(uint64_t address)
{
	const uint64_t start = page_floor(address), size = address + arch_jump_size - start;

	/* qemu-user takes any advice and ignores it, even one that does not exist. */
	return !SYS(SYS_madvise, start, size, MADV_POPULATE_WRITE) &&
	       SYS(SYS_madvise, start, size, -1);
}

long code_swap_unprotected(const struct code_patch *patch)
{
	const int protection = PROT_READ | PROT_EXEC | patch->extra_protection;
	long result;

	/* The program has made the pages writable itself, and so they stay. */
	if (is_writable(patch->address)) {
		arch_swap_code(patch);
		return 0;
	}
	its_protection = protection;
	unprotected_address = patch->address;
	result = protect(patch->address, protection | PROT_WRITE);
	if (!result) {
		arch_swap_code(patch);
		protect(patch->address, protection);
	}
	unprotected_address = 0;
	return result;
}

void code_protect_after_fork(void)
{
	if (unprotected_address)
		protect(atomic_exchange(&unprotected_address, 0), its_protection);
}

long code_open_proc(void)
{
	return SYS(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
}

void code_swap_through_proc(const struct code_patch *patch)
{
	const long fd = code_open_proc();

	if (fd >= 0 && arch_read_code((const uint8_t *)patch->address) == patch->from)
		SYS(SYS_pwrite64, fd, &patch->to, arch_jump_size, patch->address);
	sys_close(fd);
}
