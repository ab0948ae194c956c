#include "collector/binary/unwinder.h"

#include <asm/perf_regs.h>

/* DWARF's numbers are those of the psABI: the return address, %rsp, %rbp and %rbx. */
const struct register_numbers native_registers = {
	.perf = { PERF_REG_X86_IP, PERF_REG_X86_SP, PERF_REG_X86_BP, PERF_REG_X86_BX },
	.dwarf = { 16, 7, 6, 3 },
};

uint64_t native_return_address(uint64_t saved)
{
	return saved;
}
