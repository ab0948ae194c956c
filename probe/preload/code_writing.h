/* The two ways in which the probe changes code that may be running. */
#pragma once

#include "probe/preload/arch.h"

/*
 * Makes its pages writable for a moment. They stay executable, for other threads and because under
 * PR_SET_MDWE they could not become so again. Returns 0, or the error of mprotect.
 */
long code_swap_unprotected(const struct code_patch *patch);
/* In the child, for a swap that another thread had under way. */
void code_protect_after_fork(void);

/* A descriptor for pwrite, whose offsets are addresses. */
long code_open_proc(void);
/* As a debugger sets a breakpoint. That needs no writable code, but no other thread may exist. */
void code_swap_through_proc(const struct code_patch *patch);

static inline bool code_patch_is_applied(const struct code_patch *patch)
{
	return arch_read_code((const uint8_t *)patch->address) == patch->to;
}
