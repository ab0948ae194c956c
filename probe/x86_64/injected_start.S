/*
 * The probe's ELF entry, which collector/injection/x86_64/bootstrap.S jumps to. rax is where the
 * file is mapped, r8 its descriptor, r12 the program's entry, r13 the probe's path, which lies just
 * below the stack, and r14 the bootstrap.
 */
	.text
	.globl	injected_entry
	.hidden	injected_entry
	.type	injected_entry, %function
injected_entry:
	.cfi_startproc
	.cfi_undefined rip
	mov	%rsp, %rbx
	mov	%rax, %rdi
	mov	%r8, %rsi
	mov	%rsp, %rdx
	mov	%r14, %rcx
	mov	%r13, %r8
	mov	%r13, %rsp
	and	$-16, %rsp
	call	injected_load
	mov	%rbx, %rsp
	/* The kernel starts a program with every other register as 0. */
	push	%r12
	.irp	register, eax, ebx, ecx, edx, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d, r14d
	xor	%\register, %\register
	.endr
	ret
	.cfi_endproc
	.size	injected_entry, . - injected_entry

	.section .note.GNU-stack, "", %progbits
