/* What injecting needs of the processor. The Makefile links collector/injection/ARCH. */
#pragma once

#include <stdint.h>
#include <sys/user.h>

/* Whole words of code that runs at any address. */
extern const uint64_t bootstrap_code[], bootstrap_end[];

uint64_t registers_stack_pointer(const struct user_regs_struct *registers);
/* Makes a process that is at its entry go through the bootstrap, which lies at `bootstrap`. */
void registers_aim(struct user_regs_struct *registers, uint64_t bootstrap, uint64_t probe_path);
