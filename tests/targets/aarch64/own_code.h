/* The parts of own_code.c that are written in AArch64's instructions. */
#pragma once

#include <stdint.h>

typedef uint32_t code_unit;
#define RETURN_INSTRUCTION 0xd65f03c0
/* The unit of answer() that holds its result: mov w0, #result. */
#define ANSWER_UNIT(result) (0x52800000 | (result) << 5)

/* A guard needs no more room than the instruction itself, so LOOPING changes nothing. */
__attribute__((noinline)) static long call_inline(long number, const long *a)
{
	register long x0 __asm__("x0") = a[0], x1 __asm__("x1") = a[1], x2 __asm__("x2") = a[2],
			 x3 __asm__("x3") = a[3], x4 __asm__("x4") = a[4], x5 __asm__("x5") = a[5],
			 x8 __asm__("x8") = number;

	__asm__ volatile("svc #0"
			 : "+r"(x0)
			 : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
			 : "memory");
	return x0;
}

__attribute__((noinline)) static int answer(void)
{
	register int w0 __asm__("w0");

	__asm__ volatile("mov w0, #41" : "=r"(w0));
	return w0;
}

/* Its site starts within its first five bytes, since it must not displace the load. */
long load_first(const long *address);
__asm__(".pushsection .text; .balign 16; .type load_first, @function; load_first: .cfi_startproc;"
	"ldr x1, [x0]; mov x0, #7; ret; .cfi_endproc; .size load_first, . - load_first;"
	".popsection");
