/* Where the C library keeps a thread's id. */
#include "probe/preload/arch.h"

enum {
	/* Of the kernel's id in glibc's struct pthread, where debuggers have long relied on it. */
	THREAD_ID_OFFSET = 0x2d0,
};

uint32_t arch_thread_id(long number)
{
	uint32_t id = 0;

	/* It may be about to mend a thread pointer that leads nowhere. */
	if (number != SYS_arch_prctl)
		__asm__("mov %%fs:%c1, %0" : "=r"(id) : "i"(THREAD_ID_OFFSET));
	return id;
}
