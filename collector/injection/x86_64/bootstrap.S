/*
 * The bootstrap of shm/bootstrap.h. It is data here, and runs in the target, where r12 is the
 * program's entry, r13 the probe's path and r14 its own address. All other registers are 0.
 */
#include "shm/bootstrap.h"

#include <sys/syscall.h>

	.section .rodata
	.globl	bootstrap_code, bootstrap_end
	.hidden	bootstrap_code, bootstrap_end
	.balign	8
bootstrap_code:
	mov	$SYS_open, %eax
	mov	%r13, %rdi
	mov	$02000000, %esi		/* O_RDONLY | O_CLOEXEC */
	syscall
	mov	%eax, %r8d
	mov	$SYS_mmap, %eax		/* it fails too if there is no descriptor */
	xor	%edi, %edi
	mov	$BOOTSTRAP_MAPPED_SIZE, %esi
	mov	$5, %edx		/* PROT_READ | PROT_EXEC */
	mov	$2, %r10d		/* MAP_PRIVATE */
	syscall
	test	%rax, %rax
	js	1f
	mov	24(%rax), %rcx		/* e_entry */
	jrcxz	1f
	add	%rax, %rcx
	jmp	*%rcx
1:	mov	$SYS_close, %eax
	mov	%r8d, %edi
	syscall
	push	%r12
	.irp	register, eax, ecx, edx, esi, edi, r8d, r10d, r11d, r12d, r13d, r14d
	xor	%\register, %\register
	.endr
	ret
	.balign	8
bootstrap_end:

	.section .note.GNU-stack, "", %progbits
