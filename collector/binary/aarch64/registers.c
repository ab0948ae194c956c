#include "collector/binary/unwinder.h"

/* To perf, x0 to x30 are followed by sp and pc. To DWARF, x30 is also the return address. */
const struct register_numbers native_registers = {
	.perf = { 32, 31, 29, 30 },
	.dwarf = { 30, 31, 29, 30 },
};

/* xpaclri works on x30 alone, and is a no-op where nothing can be signed. */
uint64_t native_return_address(uint64_t saved)
{
	register uint64_t x30 __asm__("x30") = saved;

	__asm__("hint 7" : "+r"(x30));
	return x30;
}
