#include "collector/injection/arch.h"

#include <elf.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

enum {
	INSTRUCTION_SIZE = 4
};

const uint32_t native_call_convention = AUDIT_ARCH_AARCH64;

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

/* The kernel has copied the number from x8 already, to a register set of its own. */
bool registers_replace_call(struct user_regs_struct *registers, int thread, long number,
			    long argument)
{
	registers->regs[0] = (uint64_t)argument;
	return !ptrace(PTRACE_SETREGSET, thread, NT_ARM_SYSTEM_CALL,
		       &(struct iovec){ &(int){ (int)number }, sizeof(int) });
}

void registers_repeat_call(struct user_regs_struct *registers)
{
	registers->pc -= INSTRUCTION_SIZE;
}
