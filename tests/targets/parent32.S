/* A 32-bit program that runs `sh job` as its child, waits for it, and exits with 7. */
	.globl	_start
_start:
	mov	$2, %eax		/* fork */
	int	$0x80
	test	%eax, %eax
	jnz	parent
	mov	$11, %eax		/* execve */
	mov	$shell, %ebx
	mov	$arguments, %ecx
	xor	%edx, %edx
	int	$0x80
parent:
	mov	%eax, %ebx
	mov	$7, %eax		/* waitpid */
	xor	%ecx, %ecx
	xor	%edx, %edx
	int	$0x80
	mov	$1, %eax		/* exit */
	mov	$7, %ebx
	int	$0x80

	.data
shell:	.asciz	"/bin/sh"
job:	.asciz	"job"
arguments:
	.long	shell, job, 0

	.section .note.GNU-stack, "", %progbits
