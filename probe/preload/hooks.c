#include "probe/preload/hooks.h"

#include "probe/core/code_lock.h"
#include "probe/core/symbols.h"
#include "probe/preload/code_writing.h"
#include "probe/preload/inquiry.h"

/* r_brk is an empty function, which the loader calls so that debuggers can break on it. */
bool hook_loader(void (*handler)(void))
{
	const uint8_t *code = (const uint8_t *)loader_state()->r_brk;
	struct code_patch jump;

	if (!code || !arch_plan_hook(code, handler, &jump))
		return false;
	jump.extra_protection = arch_protection_of_library(loader_state()->r_ldbase);
	if (code_swap_unprotected(&jump))
		code_swap_through_proc(&jump);
	return code_patch_is_applied(&jump);
}

bool hook_libc(const struct link_map *libc, long number)
{
	const uint8_t *code = symbol_find_in(libc->l_addr, libc->l_ld,
					     number == SYS_execve ? "execve" : "mprotect");
	struct code_patch guard;
	uint64_t mask;

	if (!code || recorder_is_restricted() || !arch_plan_libc_guard(code, number, &guard))
		return false;
	guard.extra_protection = arch_protection_of_library(libc->l_addr);
	mask = code_lock_take();
	if (!recorder_is_restricted())
		code_swap_unprotected(&guard);
	code_lock_release(mask);
	return code_patch_is_applied(&guard);
}

bool hook_first_libc(long number)
{
	/* It was loaded at the start, so this walk ends before any link that may be changing. */
	const struct link_map *map = loader_state() ? loader_state()->r_map : NULL;

	while (map && !module_is_libc(map->l_name))
		map = map->l_next;
	return map && hook_libc(map, number);
}
