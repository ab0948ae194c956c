#include "collector/injection/arch.h"

uint64_t registers_stack_pointer(const struct user_regs_struct *registers)
{
	return registers->sp;
}

void registers_aim(struct user_regs_struct *registers, uint64_t bootstrap, uint64_t probe_path)
{
	registers->regs[19] = registers->pc;
	registers->regs[20] = probe_path;
	registers->regs[21] = registers->pc = bootstrap;
}
