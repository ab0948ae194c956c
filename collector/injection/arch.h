/* What injecting needs of the processor. The Makefile links collector/injection/ARCH. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/user.h>

/* Whole words of code that runs at any address. */
extern const uint64_t bootstrap_code[], bootstrap_end[];

uint64_t registers_stack_pointer(const struct user_regs_struct *registers);
/* Makes a process that is at its entry go through the bootstrap, which lies at `bootstrap`. */
void registers_aim(struct user_regs_struct *registers, uint64_t bootstrap, uint64_t probe_path);

/* The AUDIT_ARCH_ value of the system calls that have this build's numbers. */
extern const uint32_t native_call_convention;

/* These two are for the registers that a thread has at the entry of a system call. */

/* Turns it into another, once the registers are set too. */
bool registers_replace_call(struct user_regs_struct *registers, int thread, long number,
			    long argument);
/* Makes a thread that is given them at the exit of a call enter that first one again. */
void registers_repeat_call(struct user_regs_struct *registers);
