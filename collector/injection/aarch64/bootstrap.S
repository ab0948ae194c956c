/*
 * The bootstrap of shm/bootstrap.h. It is data here, and runs in the target, where x19 is the
 * program's entry, x20 the probe's path and x21 its own address. All other registers are 0.
 */
#include "shm/bootstrap.h"

#include <sys/syscall.h>

	.section .rodata
	.globl	bootstrap_code, bootstrap_end
	.hidden	bootstrap_code, bootstrap_end
	.balign	8
bootstrap_code:
	mov	x8, SYS_openat
	mov	x0, -100		/* AT_FDCWD */
	mov	x1, x20
	mov	x2, 02000000		/* O_RDONLY | O_CLOEXEC */
	svc	0
	mov	x4, x0
	mov	x8, SYS_mmap		/* it fails too if there is no descriptor */
	mov	x0, 0
	mov	x1, BOOTSTRAP_MAPPED_SIZE
	mov	x2, 5			/* PROT_READ | PROT_EXEC */
	mov	x3, 2			/* MAP_PRIVATE */
	svc	0
	tbnz	x0, 63, 1f
	ldr	x1, [x0, 24]		/* e_entry */
	cbz	x1, 1f
	add	x1, x0, x1
	br	x1
1:	mov	x8, SYS_close
	mov	x0, x4
	svc	0
	mov	x30, x19		/* only a return needs no BTI at the program's entry */
	.irp	number, 0, 1, 2, 3, 4, 8, 19, 20, 21
	mov	x\number, 0
	.endr
	ret
	.balign	8
bootstrap_end:

	.section .note.GNU-stack, "", %progbits
