/*
 * A library, or with -DPROGRAM a program, whose constructors tell how they were called. One does
 * what the variable NAME says: loop, sleep, exit, fork or load:PATH. Arguments are given to dlopen.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef NAME
#define NAME "plain"
#endif
#define PLANTED_NS 300000000

static long long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void tell(const char *function, int count, char **arguments, char **environment)
{
	void *callers[8];
	const int depth = backtrace(callers, 8);
	Dl_info caller = { .dli_fname = "?" };

	dladdr(callers[depth > 2 ? 2 : 0], &caller);
	printf("%s %s %d %s %d from %s\n", NAME, function, count, arguments[count - 1],
	       environment == arguments + count + 1, basename(caller.dli_fname));
	fflush(stdout);
}

#define TELLING(function)                                                                          \
	void function(int count, char **arguments, char **environment)                             \
	{                                                                                          \
		if (getenv("TELL"))                                                                \
			tell(#function, count, arguments, environment);                            \
	}

__attribute__((visibility("hidden")))
TELLING(old_style) static TELLING(replacement) static TELLING(replaced)

	static void planted_constructor(void)
{
	const char *work = getenv(NAME) ?: "";
	const long long start_ns = read_clock(CLOCK_MONOTONIC);

	while (!strcmp(work, "loop") && read_clock(CLOCK_MONOTONIC) - start_ns < PLANTED_NS)
		continue;
	if (!strcmp(work, "sleep") || !strcmp(work, "exit"))
		nanosleep(&(struct timespec){ .tv_nsec = PLANTED_NS }, NULL);
	if (!strcmp(work, "exit"))
		_exit(0);
	if (!strcmp(work, "fork") && fork() && wait(NULL))
		_exit(0);
	if (!strncmp(work, "load:", strlen("load:")) && !dlopen(work + strlen("load:"), RTLD_NOW))
		abort();
}

static void replace_next(void);

__attribute__((section(".init_array"), aligned(8))) static void *volatile entries[] = {
	planted_constructor, replace_next, replaced, replacement, replacement, replacement
};

/* With -z norelro, as packers of relocations do. */
static void replace_next(void)
{
	if (getenv("REPLACE"))
		entries[2] = replacement;
}

#ifdef PROGRAM
/* Leaves the processor time of the loading in ./loaded_ns, and then the wall time of its dlopens.
 */
int main(int count, char **arguments)
{
	const long long start_ns = count > 1 ? read_clock(CLOCK_THREAD_CPUTIME_ID) : 0;
	const long long wall_start_ns = read_clock(CLOCK_MONOTONIC);
	long long loaded_ns, wall_ns;
	FILE *result;

	for (int index = 1; index < count; index++) {
		const char *name = arguments[index];
		void *library = *name == '+' ? dlmopen(LM_ID_NEWLM, name + 1, RTLD_NOW)
					     : dlopen(name + (*name == '-'), RTLD_NOW);

		if (!library)
			printf("%s\n", dlerror());
		else if (*name == '-')
			dlclose(library);
	}
	loaded_ns = read_clock(CLOCK_THREAD_CPUTIME_ID) - start_ns;
	wall_ns = read_clock(CLOCK_MONOTONIC) - wall_start_ns;
	result = fopen("loaded_ns", "w");
	return !result || fprintf(result, "%lld %lld\n", loaded_ns, wall_ns) < 0;
}
#endif
