/* Scenarios that depend on x86-64's registers or instructions. */
#include "steps.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

STEP(watched)

/*
 * Vforks a child that exits at once, with its argument in each register that a callee must keep,
 * and returns their sum. A compiler would keep nothing in registers across vfork.
 */
long sum_after_vfork(long value);
__asm__(".pushsection .text; sum_after_vfork:\n"
	".irp kept, rbx, rbp, r12, r13, r14, r15; push %\\kept; mov %rdi, %\\kept; .endr\n"
	"push %rax; call vfork@PLT\n" /* the push aligns the stack */
	"mov %eax, %edi; test %eax, %eax; jnz 1f; call _exit@PLT\n"
	"1: pop %rax; xor %eax, %eax\n"
	".irp kept, r15, r14, r13, r12, rbp, rbx; add %\\kept, %rax; pop %\\kept; .endr\n"
	"ret; .popsection");

static void keeps_registers(char **arguments)
{
	CHECK(sum_after_vfork(7) == 6L * 7);
	CHECK(wait(NULL) > 0);
}

static void forbids_clock(char **arguments)
{
	CHECK(!prctl(PR_SET_TSC, PR_TSC_SIGSEGV));
	step_watched();
}

SCENARIOS(SCENARIO(keeps_registers), SCENARIO(forbids_clock))
