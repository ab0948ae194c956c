/* The launcher's entry. The kernel leaves argc, the arguments and the environment on the stack. */
	.text
	.globl	_start
	.type	_start, %function
_start:
	mov	x29, #0			/* marks the outermost frame */
	mov	x0, sp
	bl	launch			/* never returns */
	.size	_start, . - _start

	.section .note.GNU-stack, "", %progbits
