/* Has a traced thread make a system call for its tracer. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* The signal of a stop at a system call, under PTRACE_O_TRACESYSGOOD. */
#define SYSCALL_STOP (SIGTRAP | 0x80)

/*
 * For a thread that is stopped at the entry of a call. It makes this one first, is then stopped at
 * its exit, and will enter its own again. False if it made none, or was killed.
 */
bool lent_call_make(int thread, long number, long argument, long *result);
