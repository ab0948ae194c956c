/* Runs the functions of shapes.S in ways that would show a stub. */
#include "tests/targets/steps.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <unwind.h>

#ifdef IS_STATIC
#define dlopen(name, flags) NULL /* which the linker would warn of */
#endif

enum {
	HOT = 10000,
	HAS_SME = 1 << 23,
};

extern long (*const shapes[])(long *);
long step_must_load(long *), step_exclusive(long *), step_has_no_pad(void);
void step_calls(void), step_starts_exclusive(long *);
char *call_through_x9(void);
bool keeps_registers(void), keeps_vectors(bool streams);

static void *idle(void *unused)
{
	for (;;)
		pause();
	return unused;
}

/* With an argument. Each first call then makes system calls, and no instruction comes back. */
static void perhaps_start_thread(char **arguments)
{
	CHECK(!*arguments || !pthread_create(&(pthread_t){ 0 }, NULL, idle, NULL));
}

__attribute__((noinline)) static void call_shapes(void)
{
	long forty = 40;

	for (int index = 0; shapes[index]; index++)
		CHECK(shapes[index](&forty) == 42);
	CHECK(step_must_load(&forty) == 40);
	step_starts_exclusive(&forty);
}

static void runs(char **arguments)
{
	perhaps_start_thread(arguments);
	for (int turn = 0; turn < HOT; turn++) {
		call_shapes();
		CHECK(call_through_x9() == (char *)step_calls + 4);
		CHECK(keeps_registers());
	}
}

/* Prints the opcode at a site, while it is armed and once it is hot. */
static void restores(char **arguments)
{
	const volatile uint32_t *site = (const uint32_t *)shapes[0] + 1;
	const uint32_t armed = *site;

	runs(arguments);
	printf("%02x %02x %s\n", armed >> 26, *site >> 26, armed == *site ? "same" : "changed");
}

static void vectors(char **arguments)
{
	const bool streams = *arguments;

	perhaps_start_thread((char *[]){ "yes" });
	if (streams ? getauxval(AT_HWCAP2) & HAS_SME : getauxval(AT_HWCAP) & HWCAP_SVE)
		printf("%s\n", keeps_vectors(streams) ? "kept" : "lost");
}

static void tell_place(int signal, siginfo_t *information, void *context)
{
	const uint64_t pc = ((ucontext_t *)context)->uc_mcontext.pc;

	(void)information;
	printf("%s\n",
	       pc == (signal == SIGILL ? (uint64_t)step_has_no_pad : (uint64_t)step_must_load)
		       ? "stopped at its start"
		       : "stopped elsewhere");
	exit(0);
}

static void on_signal(int signal, void (*handler)(int, siginfo_t *, void *))
{
	sigaction(signal, &(struct sigaction){ .sa_sigaction = handler, .sa_flags = SA_SIGINFO },
		  NULL);
}

static void faults(char **arguments)
{
	(void)arguments;
	on_signal(SIGSEGV, tell_place);
	step_must_load(NULL);
}

/* With an argument, its page has been writable for a restore by then. */
static void misses_pad(char **arguments)
{
	long (*volatile pointer)(void) = step_has_no_pad;

	if (*arguments)
		runs(arguments + 1);
	on_signal(SIGILL, tell_place);
	printf("%ld\n", pointer());
}

/* The C library's own mprotect, past the probe's wrapper, must give the code its bytes back. */
static void protects(char **arguments)
{
	const long size = getpagesize();
	int (*protect)(void *, size_t, int) = dlsym(dlopen("libc.so.6", RTLD_NOW), "mprotect");
	uint32_t *site = (uint32_t *)shapes[0] + 1;

	(void)arguments;
	CHECK(protect((void *)1, 1, PROT_READ) == -1);
	CHECK(!protect((void *)((long)site & -size), size, PROT_READ | PROT_WRITE | PROT_EXEC));
	printf("%08x\n", *site);
}

static volatile int unwound, lost;

static void unwinds(char **arguments);

static _Unwind_Reason_Code look_for_scenario(struct _Unwind_Context *context, void *is_found)
{
	*(bool *)is_found |= _Unwind_GetRegionStart(context) == (uintptr_t)unwinds;
	return _URC_NO_REASON;
}

static void unwind(int signal, siginfo_t *information, void *context)
{
	bool is_found = false;

	(void)signal, (void)information, (void)context;
	_Unwind_Backtrace(look_for_scenario, &is_found);
	unwound++;
	lost += !is_found;
}

static uint64_t resume(pid_t child, int request, long signal)
{
	struct user_regs_struct registers;
	int status;

	CHECK(!ptrace(request, child, 0, signal) && waitpid(child, &status, 0) == child);
	CHECK(!ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS,
		      &(struct iovec){ &registers, sizeof(registers) }));
	return registers.pc;
}

__attribute__((noinline)) static void tell_losses(void)
{
	printf("%s, %d lost\n", unwound > 100 ? "many" : "few", lost);
}

/* Sends a signal at each instruction that lies in no module, and lets the handler return. */
static void step_through(pid_t child)
{
	uint64_t pc;
	int status;

	CHECK(waitpid(child, &status, 0) == child);
	while ((pc = resume(child, PTRACE_SINGLESTEP, 0)) != (uint64_t)tell_losses)
		if (!dladdr((void *)pc, &(Dl_info){ 0 }))
			for (long signal = SIGUSR1; resume(child, PTRACE_SYSCALL, signal) != pc;)
				signal = 0;
	CHECK(!ptrace(PTRACE_DETACH, child, 0, 0) && waitpid(child, &status, 0) > 0 && !status);
}

/* Stepping would never get through an exclusive pair, so that shape is left out. */
__attribute__((noinline)) static void unwinds(char **arguments)
{
	long forty = 40;
	pid_t child;

	(void)arguments;
	on_signal(SIGUSR1, unwind);
	raise(SIGUSR1);
	call_shapes();
	child = fork();
	if (child) {
		step_through(child);
		return;
	}
	CHECK(!ptrace(PTRACE_TRACEME, 0, 0, 0));
	kill(getpid(), SIGSTOP);
	for (int index = 0; shapes[index]; index++)
		CHECK(shapes[index] == step_exclusive || shapes[index](&forty) == 42);
	tell_losses();
	exit(0);
}

SCENARIOS(SCENARIO(runs), SCENARIO(restores), SCENARIO(vectors), SCENARIO(faults),
	  SCENARIO(misses_pad), SCENARIO(protects), SCENARIO(unwinds))
