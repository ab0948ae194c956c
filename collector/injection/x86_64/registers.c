#include "collector/injection/arch.h"

#include <linux/audit.h>

enum {
	SYSCALL_INSTRUCTION_SIZE = 2
};

const uint32_t native_call_convention = AUDIT_ARCH_X86_64;

uint64_t registers_stack_pointer(const struct user_regs_struct *registers)
{
	return registers->rsp;
}

void registers_aim(struct user_regs_struct *registers, uint64_t bootstrap, uint64_t probe_path)
{
	registers->r12 = registers->rip;
	registers->r13 = probe_path;
	registers->r14 = registers->rip = bootstrap;
}

bool registers_replace_call(struct user_regs_struct *registers, int thread, long number,
			    long argument)
{
	(void)thread;
	registers->orig_rax = (uint64_t)number;
	registers->rdi = (uint64_t)argument;
	return true;
}

void registers_repeat_call(struct user_regs_struct *registers)
{
	registers->rip -= SYSCALL_INSTRUCTION_SIZE;
	registers->rax = registers->orig_rax;
}
