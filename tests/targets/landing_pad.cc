// Catches in a cold part that starts with its landing pad. With an argument, nobody catches.
#include <cstdio>

extern "C" void call_and_catch(void (*function)());

// The part is as gcc writes it: a no-op comes first, with the unwind rules of a function's start.
asm(R"(
	.pushsection .text
call_and_catch:
	.cfi_startproc
	push	%rbx
	.cfi_def_cfa_offset 16
	mov	%rdi, %rbx
	jmp	.Lcall
	.cfi_endproc

	.p2align 4
.Lpart:	.cfi_startproc
	.cfi_personality 3, __gxx_personality_v0
	.cfi_lsda 3, .Ltable
	nop
	.cfi_def_cfa_offset 16
.Lpad:	mov	%rax, %rdi
	mov	%rax, %rbx
	call	__cxa_begin_catch
	call	__cxa_end_catch
	pop	%rbx
	ret
.Lcall:	call	*%rbx
.Lend:	ud2
	.cfi_endproc

	.section .gcc_except_table, "a"
.Ltable:
	.byte	0xff, 3, 12	# pads count from the part's start; where the types end
	.byte	1, 4		# the size of the one call site
	.byte	.Lcall - .Lpart, .Lend - .Lcall, .Lpad - .Lpart, 1
	.byte	1, 0		# its action: catch the first type,
	.long	0		# which is any
	.popsection
)");

int main(int count, char **) // NOLINT(bugprone-exception-escape)
{
	if (count > 1)
		throw count;
	call_and_catch([] { throw 1; });
	std::puts("caught");
}
