/* The launcher's entry. The kernel leaves argc, the arguments and the environment on the stack. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	xor	%ebp, %ebp		/* marks the outermost frame */
	mov	%rsp, %rdi		/* it is aligned as a call needs */
	call	launch			/* never returns */
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
