/*
 * The least that passes for a Go program, in the layout of Go -DVERSION=116, 118 or 120. It is never
 * run. Real ones are too large for a fuzzer's seeds.
 */
#if VERSION == 116
#define MAGIC 0xfffffffa
#define FIELD .quad
#define ENTRY(label) label
#else
#define MAGIC (0xfffffff0 + (VERSION - 118) / 2)
#define FIELD .long
#define ENTRY(label) label - _start
#endif
#define FUNCTIONS first, runtime.doInit, some.init.0

	.text
	.globl	_start
_start:
.irp name, FUNCTIONS
	.balign	32, 0xcc
.L\name:
	cmp	0x10(%r14), %rsp
	jbe	.L\name
	sub	$24, %rsp
	mov	8(%rsp), %rdx
	call	*(%rdx)
	add	$24, %rsp
	ret
.endr
	.balign	32, 0xcc
.Lend:

	.section .gopclntab, "a"
	.balign	8
.Ltable:
	.long	MAGIC
	.byte	0, 0, 1, 8
	.quad	3, 0
#if VERSION != 116
	.quad	0
#endif
	.quad	.Lnames - .Ltable
.rept 3
	.quad	.Lvalues - .Ltable
.endr
	.quad	.Lindex - .Ltable
.Lnames:
.irp name, FUNCTIONS
.Lname_\name:
	.asciz	"\name"
.endr
.Lvalues:
	/* The frame has 0 bytes for 10 of code, 24 for 11, and then 0 again. */
	.byte	0, 2, 10, 48, 11, 47, 1, 0
	.balign	8
.Lindex:
.irp name, FUNCTIONS
	FIELD	ENTRY(.L\name), .Lrecord_\name - .Lindex
.endr
	FIELD	ENTRY(.Lend)
.irp name, FUNCTIONS
.Lrecord_\name:
	FIELD	ENTRY(.L\name)
	.long	.Lname_\name - .Lnames, 0, 0, 1
	.skip	24
.endr

	.data
	.balign	8
	.quad	.Ltable, .Lnames
	.skip	20 * 8
	.quad	_start

	.section .note.GNU-stack, "", %progbits
