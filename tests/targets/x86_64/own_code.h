/* The parts of own_code.c that are written in x86-64's instructions. */
#pragma once

#include <stdint.h>

typedef uint8_t code_unit;
#define RETURN_INSTRUCTION 0xc3
/* The unit of answer() that holds its result. */
#define ANSWER_UNIT(result) (result)

__attribute__((noinline)) static long call_inline(long number, const long *a)
{
	register long r10 __asm__("r10") = a[3], r8 __asm__("r8") = a[4], r9 __asm__("r9") = a[5];

#ifdef LOOPING
	__asm__ volatile("jmp 1f; ud2; 1: syscall"
#else
	__asm__ volatile("syscall"
#endif
			 : "+a"(number)
			 : "D"(a[0]), "S"(a[1]), "d"(a[2]), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

__attribute__((noinline)) static int answer(void)
{
	int value;

	__asm__ volatile(".byte 0xb8; .long 41" : "=a"(value)); /* mov $41, %eax */
	return value;
}

/* Its site starts within its first five bytes, since it must not displace the load. */
long load_first(const long *address);
__asm__(".pushsection .text; .balign 16; .type load_first, @function; load_first: .cfi_startproc;"
	"mov (%rdi), %rdx; mov $7, %eax; ret; .cfi_endproc; .size load_first, . - load_first;"
	".popsection");
