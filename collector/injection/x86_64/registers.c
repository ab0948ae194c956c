#include "collector/injection/arch.h"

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
