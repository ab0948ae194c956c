#include "collector/binary/unwinder.h"

/* To perf, x0 to x30 are followed by sp and pc. To DWARF, x30 is also the return address. */
const struct register_numbers native_registers = {
	.perf = { 32, 31, 29, 30 },
	.dwarf = { 30, 31, 29, 30 },
};
