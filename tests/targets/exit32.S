/* A 32-bit program that needs no 32-bit libraries: exit(9) through the old system call. */
	.globl	_start
_start:
	mov	$1, %eax
	mov	$9, %ebx
	int	$0x80

	.section .note.GNU-stack, "", @progbits
