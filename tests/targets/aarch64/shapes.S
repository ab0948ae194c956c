/*
 * Functions that start with each kind of instruction that a site can displace or must leave. Each
 * takes a pointer to the number 40 and returns 42. The file is marked for BTI.
 */
	.arch_extension sve

.macro	function name
	.globl	\name
	.type	\name, %function
\name:
	.cfi_startproc
.endm

.macro	end name
	.cfi_endproc
	.size	\name, . - \name
.endm

.macro	step name, body:vararg
	.pushsection .data.shapes, "aw"
	.quad	step_\name
	.popsection
	function step_\name
	.irp	line, \body
	\line
	.endr
	end	step_\name
.endm

#define PAD "hint 34"
#define ANSWER "mov x0, 42", "ret"

	.section .data.shapes, "aw"
	.balign	8
	.globl	shapes
shapes:
	.text
	.balign	4
	step	plain, PAD, ANSWER
	step	signs, "hint 25", ".cfi_negate_ra_state", "mov x0, 42", "hint 29", ".cfi_negate_ra_state", "ret"
	step	adrp, PAD, "adrp x1, answer", "ldr x0, [x1, :lo12:answer]", "ret"
	step	adr, PAD, "adr x1, answer", "ldr x0, [x1]", "ret"
	step	literal, PAD, "ldr x0, answer", "ret"
	step	jumps, PAD, "b step_plain"
	step	cbz, PAD, "cbz x0, 1f", ANSWER, "1: brk 0"
	step	cbnz, PAD, "cbnz x0, 1f", "brk 0", "1: nop", ANSWER
	step	tbz, PAD, "tbz x0, 0, 1f", "brk 0", "1: nop", ANSWER
	step	loads_first, PAD, "ldr x0, [x0]", "add x0, x0, 2", "ret"
	step	loops, PAD, "1: add x0, x0, 1", "tst x0, 7", "b.ne 1b", ANSWER
	step	exclusive, PAD, "mov x3, x0", "1: ldxr x1, [x3]", "stxr w2, x1, [x3]", "cbnz w2, 1b", ANSWER
	step	guarded, PAD, "mov x8, 215", "svc 0", ANSWER
	.pushsection .data.shapes, "aw"
	.quad	0
	.popsection

/* It is not armed, and neither is a site placed after its load. */
	function step_starts_exclusive
1:	ldxr	x1, [x0]
	stxr	w2, x1, [x0]
	cbnz	w2, 1b
	ret
	end	step_starts_exclusive

/* Code from outside enters its second instruction, so the load is the only site. */
	function step_must_load
	ldr	x0, [x0]
1:	ret
	end	step_must_load
	b	1b

/* Returns the address that its callee was to return to. */
	function step_calls
	bl	1f
	brk	0
1:	mov	x0, x30
	ret	x9
	end	step_calls

	function call_through_x9
	mov	x9, x30
	b	step_calls
	end	call_through_x9

	function step_touches_nothing
	b.eq	1f
	brk	0
1:	ret
	end	step_touches_nothing

#define SCRATCH 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18

/* Returns whether that kept the flags and each register that a callee may change. */
	function keeps_registers
	stp	x29, x30, [sp, -16]!
	.irp	n, SCRATCH
	mov	x\n, 100 + \n
	.endr
	str	x1, [sp, -8]		/* as Go does */
	cmp	x0, x0
	bl	step_touches_nothing
	.irp	n, SCRATCH
	sub	x\n, x\n, 100 + \n
	orr	x0, x0, x\n
	.endr
	ldr	x1, [sp, -8]
	cmp	x1, 101
	ccmp	x0, 0, 0, eq
	cset	x0, eq
	ldp	x29, x30, [sp], 16
	ret
	end	keeps_registers

	function step_takes_vectors
	ret
	end	step_takes_vectors

/* Returns whether that kept a whole vector and a predicate; in streaming mode if x0 is set. */
	function keeps_vectors
	stp	x29, x30, [sp, -16]!
	cbz	x0, 1f
	.inst	0xd503437f		/* smstart sm */
1:	ptrue	p3.b
	dup	z31.b, 7
	bl	step_takes_vectors
	cmpeq	p0.b, p3/z, z31.b, 7
	cntp	x1, p0, p0.b
	cntb	x2
	cbz	x0, 2f
	.inst	0xd503427f		/* smstop sm */
2:	cmp	x1, x2
	cset	x0, eq
	ldp	x29, x30, [sp], 16
	ret
	end	keeps_vectors

/* A branch through a register must not get past its first instruction. */
	function step_has_no_pad
	mov	x0, 42
	ret
	end	step_has_no_pad

#ifndef IS_STATIC
/* The C library's start files may lack the mark. */
	function _start
	hint	34
	mov	x5, x0
	adrp	x0, main
	add	x0, x0, :lo12:main
	ldr	x1, [sp]
	add	x2, sp, 8
	mov	x3, 0
	mov	x4, 0
	mov	x6, sp
	mov	x29, 0
	.cfi_undefined x30
	bl	__libc_start_main
	end	_start
#endif

	.balign	8
answer:	.quad	42

	.section .note.gnu.property, "a"
	.balign	8
	.long	4, 16, 5		/* the sizes of the name and the rest; NT_GNU_PROPERTY_TYPE_0 */
	.asciz	"GNU"
	.long	0xc0000000, 4, 3, 0	/* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI and PAC */

	.section .note.GNU-stack, "", %progbits
