/* Go is not armed on AArch64, so these are never called. */
#include "probe/preload/arch.h"

void arch_go_handler(void)
{
	__builtin_trap();
}

void arch_go_system_call_handler(void)
{
	__builtin_trap();
}

uint64_t arch_read_go_callee(const void *registers)
{
	(void)registers;
	__builtin_trap();
}
