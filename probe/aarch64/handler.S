/*
 * What every stub calls (see shm/aarch64/stubs.h), with its ticket in w16. It returns 0 in w16 if
 * entry_handle said true.
 *
 * A site may lie anywhere in a function, and a caller built with -fipa-ra keeps values in any
 * register that its callee leaves alone. So this saves the flags and all that C code may change. The
 * probe is built with -mgeneral-regs-only and the vDSO uses no vector registers. The registers stay
 * on the program's stack, where a garbage collector that stops this thread looks for them.
 */
#include "probe/aarch64/a64.h"
#include "probe/preload/handler_stacks.h"

	.arch_extension sve
	.set	FRAME, 176		/* struct saved_registers */

.macro	function name
	.globl	\name
	.hidden	\name
	.type	\name, %function
\name:
	.cfi_startproc
.endm

.macro	end name
	.cfi_endproc
	.size	\name, . - \name
.endm

/* With stp or ldp. */
.macro	move_registers move
	\move	x0, x1, [sp]
	\move	x2, x3, [sp, #16]
	\move	x4, x5, [sp, #32]
	\move	x6, x7, [sp, #48]
	\move	x8, x9, [sp, #64]
	\move	x10, x11, [sp, #80]
	\move	x12, x13, [sp, #96]
	\move	x14, x15, [sp, #112]
	\move	x17, x18, [sp, #128]
	\move	x29, x30, [sp, #160]
.endm

.macro	call_in_c callee
	sub	sp, sp, #FRAME
	.cfi_adjust_cfa_offset FRAME
	move_registers stp
	mrs	x9, nzcv
	stp	x9, x26, [sp, #144]
	sub	x0, x30, #12		/* the stub's adrp, which leads to the start of its link */
	ldr	w9, [x0]
	sbfx	x10, x9, #5, #19
	ubfx	x9, x9, #29, #2
	add	x9, x9, x10, lsl #2
	and	x0, x0, #-4096
	add	x0, x0, x9, lsl #12
	mov	w1, w16
	mov	x2, sp
	mov	x3, x29
	adrp	x4, \callee
	add	x4, x4, :lo12:\callee
	.cfi_rel_offset x30, 168
	bl	call_keeping_vectors
	mvn	w16, w0
	and	w16, w16, #1
	ldr	x9, [sp, #144]
	msr	nzcv, x9
	move_registers ldp
	.cfi_restore x30
	add	sp, sp, #FRAME
	.cfi_adjust_cfa_offset -FRAME
.endm

.macro	handler name, callee
	function \name
	hint	34			/* bti c */
	call_in_c \callee
	ret
	end	\name
.endm

/*
 * For Go. It moves to one of handler_stacks.h, and takes no more of the goroutine's stack than the
 * stub has. x17 waits in a free word of the stub's frame, and the ticket is read again from the stub.
 *
 * The exclusive pair acquires a stack, and stlr releases it. That comes after the way back, since a
 * signal's frame may still be put on it until then.
 */
.macro	go_handler name, callee
	function \name
	.cfi_undefined x30
	hint	34
	str	x17, [sp, #16]
1:	adrp	x17, handler_stacks_end
	ldr	x17, [x17, :lo12:handler_stacks_end]
	add	x17, x17, #HANDLER_STACK_IS_HELD
2:	ldaxr	x16, [x17]
	cbnz	x16, 3f
	stxr	w16, x17, [x17]		/* any value but 0 says that it is held */
	cbz	w16, 4f
	b	2b
3:	sub	x17, x17, #HANDLER_STACK_SIZE
	adrp	x16, handler_stacks_end
	ldr	x16, [x16, :lo12:handler_stacks_end]
	sub	x16, x16, x17
	and	x16, x16, #HANDLER_STACKS_SIZE
	cbz	x16, 2b
	b	1b			/* all are held */
4:	mov	x16, sp
	str	x16, [x17, #HANDLER_STACK_ORIGIN - HANDLER_STACK_IS_HELD]!
	mov	sp, x17
	ldp	w16, w17, [x30, #-20]	/* the movz and the movk */
	ubfx	w16, w16, #5, #16
	lsr	w17, w17, #5
	orr	w16, w16, w17, lsl #16
	call_in_c \callee
	add	x17, sp, x16		/* with the result in its lowest bit */
	ldr	x16, [sp]
	mov	sp, x16
	and	x16, x17, #1
	sub	x17, x17, x16
	add	x17, x17, #HANDLER_STACK_IS_HELD - HANDLER_STACK_ORIGIN
	stlr	xzr, [x17]
	ldr	x17, [sp, #16]
	ret
	end	\name
.endm

	.text
	.balign	4
	handler	arch_stub_handler, entry_handle
	handler	arch_system_call_handler, system_call_handle
	go_handler arch_go_handler, entry_handle
	go_handler arch_go_system_call_handler, go_system_call_handle

/* With str or ldr: the predicates take as much room as two vectors, and the vectors follow. */
.macro	move_vectors move
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15
	\move	p\n, [sp, #\n, mul vl]
	.endr
	.irp	n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\move	z\n, [sp, #\n + 2, mul vl]
	.endr
.endm

/*
 * Calls x4. Any system call of the probe's clears the predicates and
 * all but 128 bits of each vector, and ends streaming mode. They may hold a function's arguments.
 */
	.type	call_keeping_vectors, %function
call_keeping_vectors:
	.cfi_startproc
	adrp	x5, a64_vector_kinds
	ldrb	w5, [x5, :lo12:a64_vector_kinds]
	mov	x6, #0
	tbz	w5, #A64_HAS_SME_BIT, 1f
	mrs	x6, s3_3_c4_c2_2	/* svcr, whose lowest bit is streaming mode */
1:	tbnz	x6, #0, 2f
	tbnz	w5, #A64_HAS_SVE_BIT, 2f
	mov	x16, x4			/* through which a jump may land on a function's start */
	br	x16
2:	stp	x29, x30, [sp, #-32]!
	.cfi_adjust_cfa_offset 32
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mrs	x7, fpsr
	stp	x6, x7, [x29, #16]
	addvl	sp, sp, #-17
	addvl	sp, sp, #-17
	move_vectors str
	blr	x4
	ldp	x6, x7, [x29, #16]
	tbz	x6, #0, 3f
	.inst	0xd503437f		/* smstart sm */
	msr	fpsr, x7		/* which that has reset */
3:	move_vectors ldr
	mov	sp, x29
	ldp	x29, x30, [sp], #32
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	end	call_keeping_vectors

/* The task's two arguments are already in place. x29 keeps the old stack pointer. */
	function arch_run_on_stack
	stp	x29, x30, [sp, #-16]!
	.cfi_adjust_cfa_offset 16
	.cfi_rel_offset x29, 0
	.cfi_rel_offset x30, 8
	mov	x29, sp
	.cfi_def_cfa_register x29
	mov	sp, x3
	blr	x2
	mov	sp, x29
	ldp	x29, x30, [sp], #16
	.cfi_def_cfa sp, 0
	.cfi_restore x29
	.cfi_restore x30
	ret
	end	arch_run_on_stack

/*
 * A C library's function jumps to one of these in place of its system call, which that carries out.
 * x9 and x16 are free in it. It goes back by a `ret`, since no landing pad follows the system call.
 */
	function a64_libc_guards
	.set	slot, 0
	.rept	A64_LIBC_GUARD_COUNT
	mov	x9, #slot
	b	1f
	.set	slot, slot + 1
	.endr
1:	stp	x16, x30, [sp, #-64]!	/* as a guard's stub does */
	.cfi_adjust_cfa_offset 64
	.cfi_rel_offset x30, 8
	mov	w16, #-1		/* TICKET_GUARD, for which the link is not used */
	bl	arch_stub_handler
	ldp	x16, x30, [sp], #64
	.cfi_adjust_cfa_offset -64
	.cfi_restore x30
	svc	#0
	adrp	x16, a64_libc_guard_returns
	add	x16, x16, :lo12:a64_libc_guard_returns
	ldr	x16, [x16, x9, lsl #3]
	ret	x16
	end	a64_libc_guards

	.section .note.GNU-stack, "", %progbits
