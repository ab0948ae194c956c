/*
 * Execs by code that gets its functions straight from a C library, past the wrappers. A guard in
 * that library's execve sees them, also in the child of its posix_spawn.
 */
#pragma once

#include <stdbool.h>

/* Before such code can run. With `has_own_libc`, its forks bypass the probe too. */
void direct_execs_expect(bool has_own_libc);

/* From the guard. It may make the exec itself, with the probe in the environment. */
void direct_exec_begin(const long *arguments);
