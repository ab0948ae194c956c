/*
 * The instructions that both sides need inline, and so the only place that asks the preprocessor
 * for the processor. The rest lies behind probe/preload/arch.h and collector/binary/arch.h.
 */
#pragma once

/* onset can watch a call that has room for a site on either side. Each nop is a jump's size. */
#ifdef SYS_LEAVES_ROOM
#define SYS_WITH_ROOM(call, nop) nop "\n" call "\n" nop
#else
#define SYS_WITH_ROOM(call, nop) call
#endif

#if defined(__x86_64__)

#define SYS_MACHINE EM_X86_64
#define SYS_VDSO_CLOCK "__vdso_clock_gettime"

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	/* The x86-64 kernel takes its last three arguments in registers that have no constraint
	 * letter, and `syscall` overwrites rcx and r11. */
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;
	long result;

	__asm__ volatile(SYS_WITH_ROOM("syscall", "nopl 1(%%rax, %%rax)")
			 : "=a"(result)
			 : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return result;
}

/* Tells the processor that this is a spin loop. */
static inline void sys_relax(void)
{
	__builtin_ia32_pause();
}

#elif defined(__aarch64__)

#define SYS_MACHINE EM_AARCH64
#define SYS_VDSO_CLOCK "__kernel_clock_gettime"

static inline long sys_call(long number, long a, long b, long c, long d, long e, long f)
{
	/* The number goes in x8 and the arguments in x0 to x5. Only x0, the result, changes. */
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile(SYS_WITH_ROOM("svc 0", "nop")
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

/* Tells the processor that this is a spin loop. */
static inline void sys_relax(void)
{
	__asm__ volatile("yield");
}

#else
#error "onset supports x86-64 and AArch64"
#endif
