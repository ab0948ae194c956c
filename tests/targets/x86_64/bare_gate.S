/* Takes the place of musl's __syscall_cp.o, as -Os compiles that: nothing lies between the two. */
	.text
	.type	sccp, %function
sccp:
	mov	%rdi, %rax
	mov	%r8, %r10
	mov	%rsi, %rdi
	mov	%r9, %r8
	mov	%rdx, %rsi
	mov	8(%rsp), %r9
	mov	%rcx, %rdx
	syscall
	ret
	.size	sccp, . - sccp

	.globl	__syscall_cp
	.type	__syscall_cp, %function
__syscall_cp:
	{disp32} jmp sccp
	.size	__syscall_cp, . - __syscall_cp

	.section .note.GNU-stack, "", %progbits
