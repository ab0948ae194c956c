/* System calls without a C library. They return a negative errno and never touch `errno`. */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	/* The x86-64 kernel takes its last three arguments in registers that have no constraint
	 * letter, and `syscall` overwrites rcx and r11. */
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	long result;

	__asm__ volatile("syscall"
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

#define SYS_PADDED(number, a, b, c, d, e, f, ...)                                                  \
	sys_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* SYS(SYS_close, fd): a call with up to six arguments. */
#define SYS(...) SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

#define SYS_PAGE_SIZE 4096UL

static inline uint64_t page_floor(uint64_t address)
{
	return address & ~(SYS_PAGE_SIZE - 1);
}

static inline uint64_t page_ceiling(uint64_t address)
{
	return page_floor(address + SYS_PAGE_SIZE - 1);
}

static inline void sys_close(long fd)
{
	if (fd >= 0)
		SYS(SYS_close, fd);
}
