/*
 * vfork returns twice on one stack, and the child overwrites whatever lies below its caller's
 * frame. So no wrapper may keep anything there across the call. This one parks the return address
 * and rbx in the `struct guest`, and holds the guest in rbx, which each side gets its own copy of.
 */
	.text
	.globl	vfork
	.type	vfork, @function
vfork:
	.cfi_startproc
	.cfi_undefined rip		/* the return address is not where an unwinder would look */
	sub	$8, %rsp
	call	vfork_prepare		/* rax: the guest or 0, rdx: the real vfork */
	add	$8, %rsp
	test	%rax, %rax
	jnz	1f
	jmp	*%rdx
1:	popq	0(%rax)			/* guest->return_address */
	mov	%rbx, 8(%rax)		/* guest->saved_rbx */
	mov	%rax, %rbx
	call	*%rdx
	mov	%rbx, %rdi
	mov	%eax, %esi
	pushq	0(%rdi)
	mov	8(%rdi), %rbx
	jmp	vfork_finish		/* returns the pid to our caller */
	.cfi_endproc
	.size	vfork, . - vfork

	.globl	__vfork
	.set	__vfork, vfork

	.section .note.GNU-stack, "", @progbits
