/*
 * The probe's ELF entry, which collector/injection/aarch64/bootstrap.S jumps to. x0 is where the
 * file is mapped, x4 its descriptor, x19 the program's entry, x20 the probe's path, which lies just
 * below the stack, and x21 the bootstrap.
 */
	.text
	.globl	injected_entry
	.hidden	injected_entry
	.type	injected_entry, %function
injected_entry:
	.cfi_startproc
	.cfi_undefined x30
	mov	x22, sp
	mov	x1, x4
	mov	x2, sp
	mov	x3, x21
	mov	x4, x20
	and	sp, x20, -16
	bl	injected_load
	mov	sp, x22
	/* The kernel starts a program with every register as 0. Only a return needs no BTI there. */
	mov	x30, x19
	.irp	number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22
	mov	x\number, 0
	.endr
	ret
	.cfi_endproc
	.size	injected_entry, . - injected_entry

	.section .note.GNU-stack, "", %progbits
