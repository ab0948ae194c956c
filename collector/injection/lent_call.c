#include "collector/injection/lent_call.h"

#include "collector/injection/arch.h"

#include <elf.h>
#include <stddef.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

static bool move_registers(enum __ptrace_request request, int thread,
			   struct user_regs_struct *registers)
{
	return !ptrace(request, thread, NT_PRSTATUS,
		       &(struct iovec){ registers, sizeof(*registers) });
}

bool lent_call_make(int thread, long number, long argument, long *result)
{
	struct __ptrace_syscall_info info = { 0 };
	struct user_regs_struct own, lent;
	siginfo_t stop = { 0 };

	if (!move_registers(PTRACE_GETREGSET, thread, &own))
		return false;
	lent = own;
	/* No signal is handled between an entry and its exit. A death is left for the next wait. */
	if (!registers_replace_call(&lent, thread, number, argument) ||
	    !move_registers(PTRACE_SETREGSET, thread, &lent) ||
	    ptrace(PTRACE_SYSCALL, thread, NULL, NULL) ||
	    waitid(P_PID, (id_t)thread, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL) ||
	    stop.si_status != SYSCALL_STOP)
		return false;
	*result = ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof(info), &info) > 0 ? info.exit.rval
										   : -1;
	registers_repeat_call(&own);
	return move_registers(PTRACE_SETREGSET, thread, &own);
}
