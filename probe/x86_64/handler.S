/*
 * What every stub calls (see shm/x86_64/stubs.h), with its ticket in ecx. It returns 0 in rcx if
 * entry_handle said true.
 *
 * A site may lie anywhere in a function, and a caller built with -fipa-ra keeps values in any
 * register that its callee leaves alone. So this saves the flags and all that C code may change. The
 * probe is built with -mgeneral-regs-only and the vDSO uses no vector registers, so those need no
 * saving, and neither needs an aligned stack. The registers stay on the program's stack, where a
 * garbage collector that stops this thread looks for them.
 */
#include "probe/preload/handler_stacks.h"

/* C code expects direction and alignment clear, and a trap is fatal while signals are blocked. */
	.set	UNUSUAL_FLAGS, 1 << 10 | 1 << 18 | 1 << 8
/* The immediate of the stub's `mov`, and then its call. */
	.set	TICKET_BEFORE_RETURN, 4 + 6

.macro	save register
	push	\register
	.cfi_adjust_cfa_offset 8
.endm

.macro	load register
	pop	\register
	.cfi_adjust_cfa_offset -8
.endm

.macro	begin name
	.globl	\name
	.hidden	\name
	.type	\name, %function
\name:
	.cfi_startproc
.endm

.macro	end name
	ret
	.cfi_endproc
	.size	\name, . - \name
.endm

/* On top of the stack lie the flags, the return address and the program's rcx. */
.macro	call_in_c function, slot, gives_frame_pointer
	.irp	register, %r11, %r9, %r8, %r10, %rdx, %rsi, %rdi, %rax	/* struct saved_registers */
	save	\register
	.endr
	testl	$UNUSUAL_FLAGS, 64(%rsp)
	jz	1f			/* since popfq is slow */
	save	$0
	popfq
	.cfi_adjust_cfa_offset -8
1:	mov	72(%rsp), %rdi		/* the return address */
	movslq	-4(%rdi), %rax		/* the stub's call went through this slot of its link */
	lea	-\slot(%rdi, %rax), %rdi
	mov	%ecx, %esi
	mov	%rsp, %rdx
	.if	\gives_frame_pointer
	mov	%rbp, %rcx
	.endif
	call	\function
	movzbl	%al, %ecx
	xor	$1, %ecx
	.irp	register, %rax, %rdi, %rsi, %rdx, %r10, %r8, %r9, %r11
	load	\register
	.endr
.endm

.macro	handler name, function, slot, gives_frame_pointer
	begin	\name
	pushfq
	.cfi_adjust_cfa_offset 8
	call_in_c \function, \slot, \gives_frame_pointer
	popfq
	.cfi_adjust_cfa_offset -8
	end	\name
.endm

/*
 * For Go. With the stub's two, it takes three words of the goroutine's stack, and copies them to one
 * of handler_stacks.h. Only rcx is free for that, so the ticket is read again from the stub's `mov`.
 *
 * The locked instruction acquires a stack, and a plain store releases it. That comes after the way
 * back, since a signal's frame may still be put on it until then.
 */
.macro	go_handler name, function, slot, gives_frame_pointer
	begin	\name
	.cfi_undefined %rip
	pushfq
2:	mov	handler_stacks_end(%rip), %rcx
3:	lock btsl $0, HANDLER_STACK_IS_HELD(%rcx)
	jnc	4f
	sub	handler_stacks_end(%rip), %rcx
	cmp	$HANDLER_STACK_SIZE - HANDLER_STACKS_SIZE, %rcx
	je	2b			/* all are held */
	add	handler_stacks_end(%rip), %rcx
	sub	$HANDLER_STACK_SIZE, %rcx
	jmp	3b
4:	mov	%rsp, HANDLER_STACK_ORIGIN(%rcx)
	lea	HANDLER_STACK_ORIGIN(%rcx), %rsp
	mov	(%rsp), %rcx
	.irp	offset, 16, 8, 0
	push	\offset(%rcx)
	.endr
	mov	8(%rcx), %rcx
	mov	-TICKET_BEFORE_RETURN(%rcx), %ecx
	call_in_c \function, \slot, \gives_frame_pointer
	test	%ecx, %ecx		/* the result waits in the flags */
	lea	24 - HANDLER_STACK_ORIGIN(%rsp), %rcx
	mov	HANDLER_STACK_ORIGIN(%rcx), %rsp
	movl	$0, HANDLER_STACK_IS_HELD(%rcx)
	setnz	%cl
	movzbl	%cl, %ecx
	popfq
	end	\name
.endm

	.text
	handler	arch_stub_handler, entry_handle, 0, 0
	handler	arch_system_call_handler, system_call_handle, 8, 1
	go_handler arch_go_handler, entry_handle, 16, 0
	go_handler arch_go_system_call_handler, go_system_call_handle, 24, 1

/* The task's two arguments are already in place. rbp keeps the old stack pointer. */
	.globl	arch_run_on_stack
	.hidden	arch_run_on_stack
	.type	arch_run_on_stack, %function
arch_run_on_stack:
	.cfi_startproc
	save	%rbp
	.cfi_rel_offset %rbp, 0
	mov	%rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov	%rcx, %rsp
	call	*%rdx
	leave
	.cfi_def_cfa %rsp, 8
	.cfi_restore %rbp
	ret
	.cfi_endproc
	.size	arch_run_on_stack, . - arch_run_on_stack

/*
 * The C library's function calls this in place of its first instruction, which it carries out. The
 * system call that follows overwrites rcx anyway.
 */
.macro	libc_guard name, number
	.globl	\name
	.hidden	\name
	.type	\name, %function
\name:
	.cfi_startproc
	mov	$\number, %eax
	mov	$-1, %ecx		/* TICKET_GUARD, for which the link is not used */
	jmp	arch_stub_handler
	.cfi_endproc
	.size	\name, . - \name
.endm

	libc_guard x86_mprotect_guard, 10	/* SYS_mprotect */
	libc_guard x86_execve_guard, 59		/* SYS_execve */

	.section .note.GNU-stack, "", %progbits
