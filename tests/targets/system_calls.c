/* Makes system calls in the ways that are hard to watch. Its argument picks one. */
#include "shm/os/sys.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

/* Neither inlined nor cloned under another name. */
#define APART __attribute__((noinline, used))

static double clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

APART static int seek_settings(void)
{
	int found = 0;

	for (int index = 0; index < 25; index++)
		found += fopen("missing/app.conf", "r") != NULL;
	return found;
}

static int files(void)
{
	const int folder = open("folder", O_RDONLY | O_DIRECTORY);
	const int file = openat(folder, "data", O_RDONLY), copy = dup(file);
	char byte;
	int ends[2];

	close(file);
	for (int index = 0; index < 7; index++)
		if (read(copy, &byte, 1) != 1)
			return 1;
	close(copy);
	/* These take the same descriptors. */
	if (pipe(ends) || write(ends[1], "x", 1) != 1 || read(ends[0], &byte, 1) != 1)
		return 1;
	execl("missing/program", "program", NULL);
	return seek_settings() || errno != ENOENT;
}

/* It lasts 300 ms on a processor, however loaded the machine is. The folders exist. */
APART static int planted_search(void)
{
	const double start_ms = clock_ms(CLOCK_THREAD_CPUTIME_ID);

	while (clock_ms(CLOCK_THREAD_CPUTIME_ID) - start_ms < 300)
		for (int index = 0; index < 500; index++)
			if (open("far/absent.conf", O_RDONLY) >= 0)
				return 1;
	return 0;
}

/* It stays until the collector has surely seen its mappings, which polling needs. */
APART static int planted_failures(void)
{
	char *arguments[] = { "absent", NULL };
	struct stat file;
	pid_t child;

	return open("to-open", O_RDONLY) >= 0 || !stat("to-stat", &file) ||
	       fopen("to-fopen", "r") || dlopen("./to-dlopen", RTLD_NOW) ||
	       !execv("to-exec", arguments) || !execvp("./to-execvp", arguments) ||
	       !posix_spawn(&child, "to-spawn", NULL, NULL, arguments, environ) || usleep(300000);
}

APART static int search_and_exec(void)
{
	return setenv("PATH", "absent:/bin", 1) || execlp("true", "true", NULL) < 0;
}

static int bad_pointers(void)
{
	char *page = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char link[64] = "/proc/self/exe";
	struct stat file;

	munmap(page + 4096, 4096);
	memset(page, 'a', 4096);
	printf("%d\n", stat(page + 4000, &file) ? errno : 0);
	printf("%d\n", stat(page, &file) ? errno : 0);
	printf("%d\n", syscall(SYS_openat, AT_FDCWD, 1L, O_RDONLY) < 0 ? errno : 0);
	printf("%d\n", syscall(SYS_faccessat, AT_FDCWD, 1L, -1) < 0 ? errno : 0);
	printf("%d\n", syscall(SYS_readlinkat, AT_FDCWD, 1L, link, 0) < 0 ? errno : 0);
	printf("%d\n", syscall(SYS_readlinkat, AT_FDCWD, link, link, sizeof(link)) > 0);
	printf("%d\n", syscall(100000) < 0 ? errno : 0);
	return 0;
}

static void count_clean_up(void *count)
{
	++*(int *)count;
}

static void *read_for_ever(void *count)
{
	char byte;

	pthread_cleanup_push(count_clean_up, count);
	while (read(100, &byte, 1) < 0)
		continue;
	pthread_cleanup_pop(0);
	return NULL;
}

/* The cancellations arrive at all moments around the call. One that is lost hangs. */
static int cancellations(void)
{
	int ends[2], count = 0;

	if (pipe(ends) || dup2(ends[0], 100) < 0)
		return 1;
	for (int round = 0; round < 1000; round++) {
		const double start_ms = clock_ms(CLOCK_MONOTONIC);
		pthread_t thread;

		fcntl(100, F_SETFL, round % 2 ? O_NONBLOCK : 0);
		pthread_create(&thread, NULL, read_for_ever, &count);
		while (clock_ms(CLOCK_MONOTONIC) - start_ms < round % 100 / 1e3)
			continue;
		pthread_cancel(thread);
		pthread_join(thread, NULL);
	}
	printf("%d\n", count);
	return 0;
}

static sigjmp_buf way_out;

static void call_and_return(int signal)
{
	(void)signal;
	getppid();
}

static void jump_out(int signal)
{
	siglongjmp(way_out, signal);
}

static int signals(void)
{
	/* An emulated machine would never get out of the handler. */
	const long us = 100 * strtol(getenv("ONSET_TEST_SLOWNESS") ?: "1", NULL, 10);
	const struct itimerval often = { { 0, us }, { 0, us } }, soon = { { 0 }, { 0, 200 * us } };
	static char stack[16384];
	int wrong = 0;

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGALRM,
		  &(struct sigaction){ .sa_handler = call_and_return, .sa_flags = SA_ONSTACK },
		  NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int index = 0; index < 30000; index++)
		wrong += !access("absent", F_OK) || errno != ENOENT;
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	signal(SIGALRM, jump_out);
	if (!sigsetjmp(way_out, 1) && !setitimer(ITIMER_REAL, &soon, NULL))
		pause();
	printf("%d\n", wrong);
	return 0;
}

/* Some of the jumps leave an event half written. More calls follow than a ring holds. */
static int jumps(void)
{
	static volatile int count;

	signal(SIGALRM, jump_out);
	sigsetjmp(way_out, 1);
	if (count++ < 200 && !setitimer(ITIMER_REAL, &(struct itimerval){ { 0 }, { 0, 50 } }, NULL))
		while (access("a/long/way/to/a/file/that/takes/many/cells/of/the/ring", F_OK))
			continue;
	for (int index = 1; index <= 200000; index++)
		if (getppid() && index % 1000 == 0)
			usleep(2000);
	usleep(300000);
	return !access("last", F_OK);
}

/* Both calls pass one place with one stack pointer, and the first never returns. */
static int abandoned_path(void)
{
	static volatile int round;
	const long calls[][3] = { { SYS_openat, AT_FDCWD, (long)"fifo" }, { SYS_lseek, 0, 1 } };

	signal(SIGALRM, jump_out);
	if (mkfifo("fifo", 0600) || dup2(open("/dev/null", O_RDONLY), 0))
		return 1;
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0 }, { 0, 50000 } }, NULL);
	round = sigsetjmp(way_out, 1) ? 1 : 0;
	return syscall(calls[round][0], calls[round][1], calls[round][2], 0) || unlink("fifo");
}

static void *seek_often(void *unused)
{
	for (int index = 0; index < 500; index++)
		if (!access("from-thread", F_OK))
			abort();
	return unused;
}

static int threads(void)
{
	pthread_t all[64];

	for (int index = 0; index < 64; index++)
		pthread_create(&all[index], NULL, seek_often, NULL);
	for (int index = 0; index < 64; index++)
		pthread_join(all[index], NULL);
	return 0;
}

static volatile int walks, cut_walks;
static void *volatile outermost_return;

static _Unwind_Reason_Code find_outermost(struct _Unwind_Context *frame, void *is_found)
{
	*(bool *)is_found |= _Unwind_GetIP(frame) == (uintptr_t)outermost_return;
	return _URC_NO_REASON;
}

static void walk_stack(int signal)
{
	bool is_found = false;

	(void)signal;
	_Unwind_Backtrace(find_outermost, &is_found); /* NOLINT(*-signal-handler,cert-sig30-c) */
	walks++;
	cut_walks += !is_found;
}

static void toggle_stepping(int signal, siginfo_t *details, void *context)
{
#ifdef __x86_64__
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] ^= 0x100; /* the trap flag */
#endif
}

static void make_assorted_calls(void)
{
	struct stat file;
	char byte;

	close(open("/dev/null", O_RDONLY));
	if (read(-1, &byte, 1) >= 0 || !stat("absent", &file) || fcntl(-1, F_GETFL) >= 0)
		abort();
	syscall(SYS_getppid);
}

/* As a profiler would, from anywhere; and where the processor can, from each instruction. */
APART static int backtraces(void)
{
	pthread_t thread;

	/* With a second thread, a call that can be cancelled takes another way. */
	pthread_create(&thread, NULL, seek_often, NULL);
	pthread_join(thread, NULL);
	outermost_return = __builtin_return_address(0);
	make_assorted_calls();
	walk_stack(0);
	signal(SIGALRM, walk_stack);
	signal(SIGTRAP, walk_stack);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
	while (walks < 2000)
		make_assorted_calls();
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_sigaction = toggle_stepping, .sa_flags = SA_SIGINFO },
		  NULL);
	raise(SIGUSR1);
	make_assorted_calls();
	raise(SIGUSR1);
	printf("%d\n", cut_walks);
	return 0;
}

static void fail_to_open(int signal)
{
	(void)signal;
	open("absent", O_RDONLY);
}

/* Prints how many bytes of its stack a handler has used. */
static int stack_use(void)
{
	static char stack[65536];
	size_t unused = 0;

	fail_to_open(0);
	memset(stack, 1, sizeof(stack));
	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = fail_to_open, .sa_flags = SA_ONSTACK }, NULL);
	raise(SIGUSR1);
	while (stack[unused] == 1)
		unused++;
	printf("%zu\n", sizeof(stack) - unused);
	return 0;
}

/* The collector, its parent, is held while the ring overflows. */
static int flood(void)
{
	const pid_t collector = getppid();

	kill(collector, SIGSTOP);
	for (int index = 0; index < 200000; index++)
		getuid();
	return kill(collector, SIGCONT);
}

/* Python's ctypes gets the function so, past any preloaded one. Reading the clock is then fatal. */
static int strict_sandbox(void)
{
	__typeof__(prctl) *real = dlsym(dlopen("libc.so.6", RTLD_NOW), "prctl");

	if (!real(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) && write(STDOUT_FILENO, "in\n", 3) != 3)
		return 1;
	return (int)syscall(SYS_exit, 0);
}

static int inline_sleep(void)
{
	return (int)SYS(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0,
			&((struct timespec){ 0, 300000000 }), NULL);
}

static int children(void)
{
	char *arguments[] = { "true", NULL };
	posix_spawn_file_actions_t actions;
	pid_t child;

	if (!fork())
		_exit(!access("from-fork", F_OK));
	/* NOLINTBEGIN(clang-analyzer-*fork): that is what is tested. */
	if (!vfork())
		_exit(!access("from-vfork", F_OK));
	/* NOLINTEND(clang-analyzer-*fork) */
	if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		_exit(!access("from-clone", F_OK));
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "of-child", O_CREAT | O_WRONLY,
					 0600);
	posix_spawnp(&child, "true", &actions, NULL, arguments, environ);
	while (wait(NULL) > 0)
		continue;
	puts("done");
	return 0;
}

/* The C library has the parent's thread id in such a child. */
static int clone_twice(void)
{
	char byte;
	int status = 1;

	if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0))
		return wait(&status) < 0 || status;
	if (!fork())
		_exit(0);
	wait(NULL);
	_exit(read(open("/dev/zero", O_RDONLY), &byte, 1) != 1);
}

/* Any call but these kills it. */
static int sandbox(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_faccessat, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_clock_gettime, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_exit_group, 1, 0),
		BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { sizeof(rules) / sizeof(*rules), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		return 1;
	_exit(!syscall(SYS_faccessat, AT_FDCWD, "in-sandbox", F_OK));
}

static int patch_c_library(void)
{
	return mprotect((void *)((uintptr_t)getppid & -4096UL), 4096,
			PROT_READ | PROT_WRITE | PROT_EXEC) ||
	       getppid() < 0;
}

int main(int count, char **arguments)
{
	static const struct {
		const char *name;
		int (*run)(void);
	} ways[] = {
		{ "files", files },
		{ "search", planted_search },
		{ "pointers", bad_pointers },
		{ "cancel", cancellations },
		{ "signals", signals },
		{ "children", children },
		{ "clones", clone_twice },
		{ "sandbox", sandbox },
		{ "patch", patch_c_library },
		{ "failures", planted_failures },
		{ "jumps", jumps },
		{ "replace", search_and_exec },
		{ "abandoned", abandoned_path },
		{ "threads", threads },
		{ "backtraces", backtraces },
		{ "stack", stack_use },
		{ "flood", flood },
		{ "strict", strict_sandbox },
		{ "inline", inline_sleep },
	};

	for (size_t index = 0; count > 1 && index < sizeof(ways) / sizeof(*ways); index++)
		if (!strcmp(arguments[1], ways[index].name))
			return ways[index].run();
	return 2;
}
