#include "probe/preload/hooks.h"

#include "probe/core/code_lock.h"
#include "probe/core/symbols.h"
#include "probe/preload/arch.h"

#include <fcntl.h>
#include <sys/mman.h>

static bool apply(const struct code_patch *patch)
{
	const uint64_t page = page_floor(patch->address);

	/* It stays executable throughout: under PR_SET_MDWE it could not become so again. */
	if (SYS(SYS_mprotect, page, page_size(), PROT_READ | PROT_WRITE | PROT_EXEC))
		return false;
	arch_swap_code(patch->address, patch->from, patch->to);
	SYS(SYS_mprotect, page, page_size(), PROT_READ | PROT_EXEC);
	return true;
}

/* As a debugger sets its breakpoint here. That needs no writable code, but is not atomic. */
static bool apply_through_proc(const struct code_patch *patch)
{
	const long fd = SYS(SYS_openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);
	const long written =
		fd < 0 ? 0 : SYS(SYS_pwrite64, fd, &patch->to, ARMED_MAX_JUMP_SIZE, patch->address);

	sys_close(fd);
	return written == ARMED_MAX_JUMP_SIZE;
}

/* r_brk is an empty function, which the loader calls so that debuggers can break on it. */
bool hook_loader(void (*handler)(void))
{
	const uint8_t *code = (const uint8_t *)loader_state()->r_brk;
	struct code_patch jump;

	return code && arch_plan_hook(code, handler, &jump) &&
	       (apply(&jump) || apply_through_proc(&jump));
}

void hook_mprotect(const struct link_map *libc)
{
	const uint8_t *code = symbol_find_in(libc->l_addr, libc->l_ld, "mprotect");
	struct code_patch guard;
	uint64_t mask;

	if (!code || recorder_is_restricted() || !arch_plan_mprotect_guard(code, &guard))
		return;
	mask = code_lock_take();
	if (!recorder_is_restricted())
		apply(&guard);
	code_lock_release(mask);
}
