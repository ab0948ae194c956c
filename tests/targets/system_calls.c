/* Makes system calls in the ways that are hard to watch. Its argument picks one. */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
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

#define APART __attribute__((noinline, noclone))

static double now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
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

/* Each lookup walks a long path, so that nearly all the time is the kernel's. */
APART static int planted_search(void)
{
	static char path[4000];
	const double start_ms = now_ms();
	char *end = path;

	while (end < path + sizeof(path) - 16)
		end = stpcpy(end, "./");
	stpcpy(end, "absent");
	while (now_ms() - start_ms < 300)
		if (!access(path, F_OK))
			return 1;
	return 0;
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
		const double start_ms = now_ms();
		pthread_t thread;

		fcntl(100, F_SETFL, round % 2 ? O_NONBLOCK : 0);
		pthread_create(&thread, NULL, read_for_ever, &count);
		while (now_ms() - start_ms < round % 100 / 1e3)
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
	const struct itimerval often = { { 0, 100 }, { 0, 100 } }, soon = { { 0 }, { 0, 20000 } };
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
		{ "files", files },	      { "search", planted_search },
		{ "pointers", bad_pointers }, { "cancel", cancellations },
		{ "signals", signals },	      { "children", children },
		{ "sandbox", sandbox },	      { "patch", patch_c_library },
	};

	for (size_t index = 0; count > 1 && index < sizeof(ways) / sizeof(*ways); index++)
		if (!strcmp(arguments[1], ways[index].name))
			return ways[index].run();
	return 2;
}
