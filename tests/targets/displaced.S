/* A library with one site of each kind that a stub cannot simply copy. It is never run. */
#define FUNCTION(name) .globl name; .protected name; .type name, @function; .p2align 6; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

	.text
FUNCTION(relative)
	cmpl	$1, datum(%rip)
	ret
END(relative)

FUNCTION(branching)
	test	%edi, %edi
	jz	1f
	neg	%eax
	inc	%eax
1:	ret
END(branching)

FUNCTION(calling)
	push	%rbx
	call	relative
	pop	%rbx
	ret
END(calling)

FUNCTION(faulting)
	jmp	*0x1000(%rdi)
END(faulting)

/* Its first bytes are a loop's, which has a value in the red zone. */
FUNCTION(looping)
1:	mov	$1, %eax
	add	%eax, -8(%rsp)
	dec	%edi
	jnz	1b
	ret
END(looping)

FUNCTION(guarded)
	mov	$10, %eax /* mprotect */
	syscall
	ret
END(guarded)

/* A test makes this one branch elsewhere. */
FUNCTION(stray)
	mov	$1, %eax
	jmp	relative
END(stray)

	.data
datum:	.long	0
	.section .note.GNU-stack, "", @progbits
