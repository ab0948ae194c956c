/* What a static or musl program could notice of the probe's injection, and what it does itself. */
#include "steps.h"

#include <dlfcn.h>
#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

STEP(thread)
STEP(last)

static void print_status(void)
{
	static const char *const labels[] = { "TracerPid", "Threads", "SigPnd", "ShdPnd",
					      "SigBlk",	   "SigIgn",  "SigCgt", "Name" };
	FILE *status = fopen("/proc/thread-self/status", "r");

	for (char line[256]; fgets(line, sizeof(line), status);)
		for (size_t index = 0; index < sizeof(labels) / sizeof(*labels); index++)
			if (!strncmp(line, labels[index], strlen(labels[index])))
				fputs(line, stdout);
	fclose(status);
}

static void surroundings(char **arguments)
{
	const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	char exe[4096] = "", **end = environ;
	unsigned vdso_sum = 0;

	CHECK(readlink("/proc/self/exe", exe, sizeof(exe) - 1) > 0);
	printf("%s %s %s\n", exe, (const char *)getauxval(AT_EXECFN), arguments[-2]);
	while (*end)
		end++;
	for (const Elf64_auxv_t *entry = (void *)(end + 1); entry->a_type; entry++)
		printf("%lu ", (unsigned long)entry->a_type);
	for (size_t at = 0; vdso && (at < vdso->e_shoff || at % (size_t)getpagesize()); at++)
		vdso_sum = vdso_sum * 31 + ((const unsigned char *)vdso)[at];
	printf("%lx %lx %x %d\n", getauxval(AT_ENTRY) - getauxval(AT_PHDR), getauxval(AT_SECURE),
	       vdso_sum, dup(0));
	print_status();
}

/* Injecting with a breakpoint would unblock SIGTRAP, and restore its default. */
static void without_signals(char **arguments)
{
	sigset_t all;

	sigfillset(&all);
	signal(SIGTRAP, SIG_IGN);
	sigprocmask(SIG_SETMASK, &all, NULL);
	raise(SIGUSR1);
	execvp(arguments[0], arguments);
}

static void *exec_arguments(void *arguments)
{
	execvp(*(char **)arguments, arguments);
	abort();
}

static void from_thread(char **arguments)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, exec_arguments, arguments));
	pause();
}

/* The program exists, but may not be run. */
static void refused(char **arguments)
{
	char *const nothing[] = { NULL };
	int child;

	CHECK(execve(arguments[0], arguments, nothing) && errno == EACCES);
	print_status();
	CHECK(posix_spawn(&child, arguments[0], NULL, NULL, arguments, nothing) == EACCES);
	print_status();
	step_last();
}

static void attaches_at_once(char **arguments)
{
	for (int round = 0, child, status; round < 30; round++) {
		CHECK(!posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ));
		CHECK(!ptrace(PTRACE_ATTACH, child, NULL, NULL));
		CHECK(waitpid(child, &status, 0) == child && WIFSTOPPED(status));
		CHECK(!kill(child, SIGKILL) && waitpid(child, &status, 0) == child);
	}
}

static void debugs(char **arguments)
{
	int status;
	const int child = fork();

	if (!child && !ptrace(PTRACE_TRACEME, 0, NULL, NULL))
		exec_arguments(arguments);
	CHECK(waitpid(child, &status, 0) == child && WSTOPSIG(status) == SIGTRAP);
	CHECK(!ptrace(PTRACE_CONT, child, NULL, NULL) && waitpid(child, &status, 0) == child);
	printf("status %#x\n", status);
}

/* Each child gets the signal at another moment of its start, and must stop or die of it. */
static void signals_early(char **arguments)
{
	for (int round = 0, status; round < 60; round++) {
		const int child = fork(), signal = round % 2 ? SIGSTOP : SIGTERM;

		if (!child)
			exec_arguments(arguments);
		usleep((unsigned)round * 20);
		CHECK(!kill(child, SIGWINCH) && !kill(child, signal));
		CHECK(waitpid(child, &status, WUNTRACED) == child);
		if (signal == SIGSTOP)
			CHECK(WIFSTOPPED(status) && !kill(child, SIGTERM) &&
			      !kill(child, SIGCONT) && waitpid(child, &status, 0) == child);
		CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
	}
}

static void *block(void *pipe_ends)
{
	char byte;

	step_thread();
	return pipe_ends ? (void *)read(*(int *)pipe_ends, &byte, 1) : NULL;
}

/* musl's detached threads unmap their own stacks, and its cancellation looks at addresses. */
static void threads(char **arguments)
{
	int ends[2];

	CHECK(!pipe(ends));
	for (int round = 0; round < 300; round++) {
		pthread_t detached, cancelled;
		void *result;

		CHECK(!pthread_create(&detached, NULL, block, NULL) && !pthread_detach(detached));
		CHECK(!pthread_create(&cancelled, NULL, block, ends));
		usleep((unsigned)round % 50);
		CHECK(!pthread_cancel(cancelled) && !pthread_join(cancelled, &result));
		CHECK(result == PTHREAD_CANCELED);
	}
}

static void *spawn_some(void *arguments)
{
	for (int round = 0, child, status; round < 5; round++)
		CHECK(!posix_spawnp(&child, *(char **)arguments, NULL, NULL, arguments, environ) &&
		      waitpid(child, &status, 0) == child && !status);
	return NULL;
}

static void spawns_together(char **arguments)
{
	pthread_t spawners[12];

	for (int index = 0; index < 12; index++)
		CHECK(!pthread_create(&spawners[index], NULL, spawn_some, arguments));
	for (int index = 0; index < 12; index++)
		CHECK(!pthread_join(spawners[index], NULL));
}

/* As `make -j` does: it is about to stop for its next child while the last one stops. */
static void spawns_ahead(char **arguments)
{
	int child, status;

	for (int round = 0; round < 120; round++) {
		CHECK(!posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ));
		CHECK(round < 4 || (wait(&status) > 0 && !status));
	}
	while (wait(&status) > 0)
		CHECK(!status);
}

static void loads(char **arguments)
{
	void *plugin = dlopen(arguments[0], RTLD_NOW);

	CHECK(plugin);
	printf("%d\n", ((int (*)(void))dlsym(plugin, "plugin_answer"))());
}

static int count_mappings(void)
{
	FILE *maps = fopen(OWN_MAPS, "r");
	int count = 0;

	for (int byte; (byte = getc(maps)) > 0;)
		count += byte == '\n';
	fclose(maps);
	return count;
}

/* musl unloads only what fails to load. */
static void reloads(char **arguments)
{
	int early = 0;

	for (int round = 0; round < 40; round++) {
		void *plugin = dlopen(arguments[0], RTLD_NOW);

		CHECK(!plugin || !dlclose(plugin));
		early = early ?: count_mappings();
	}
	CHECK(count_mappings() < early + 20);
	loads(arguments + 1);
}

/* Each way of starting it needs the probe put back into an environment that has grown. */
static void crowded(char **arguments)
{
	enum {
		MOST = 9000
	};
	static char *environment[MOST + 1];
	int child, status;

	for (int count = 0; count < MOST;) {
		CHECK(asprintf(&environment[count], "V%d=", count) > 0);
		if (++count == MOST - 2000 || count == MOST)
			CHECK(!posix_spawn(&child, arguments[0], NULL, NULL, arguments,
					   environment) &&
			      waitpid(child, &status, 0) == child && !status);
	}
	execve(arguments[0], arguments, environment);
}

SCENARIOS(SCENARIO(surroundings), SCENARIO(without_signals), SCENARIO(from_thread),
	  SCENARIO(refused), SCENARIO(attaches_at_once), SCENARIO(debugs), SCENARIO(signals_early),
	  SCENARIO(threads), SCENARIO(spawns_together), SCENARIO(spawns_ahead), SCENARIO(loads),
	  SCENARIO(reloads), SCENARIO(crowded))
