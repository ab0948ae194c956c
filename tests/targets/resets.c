/* For compiled probes and onset_reset. It is built with and without -finstrument-functions. */
#include <onset.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define TRACED(name)                                                                               \
	__attribute__((noinline)) void name(void)                                                  \
	{                                                                                          \
		fputs(#name " ", stdout);                                                          \
	}

TRACED(a)
TRACED(b)
TRACED(c)
TRACED(never)

#define UNTRACED __attribute__((no_instrument_function)) static

UNTRACED void *call_all(void *unused)
{
	a(), b(), c();
	return unused;
}

UNTRACED void race(void)
{
	pthread_t threads[8];

	for (int index = 0; index < 8; index++)
		pthread_create(&threads[index], NULL, call_all, NULL);
	for (int index = 0; index < 8; index++)
		pthread_join(threads[index], NULL);
}

UNTRACED void start_children(void)
{
	a();
	if (!fork()) {
		a(), b();
		_exit(0);
	}
	wait(NULL);
	/* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	if (!vfork()) {
		c(), c();
		_exit(0);
	}
	/* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
	wait(NULL);
	c();
}

int main(int count, char **arguments)
{
	const char *scenario = count > 1 ? arguments[1] : "";

	if (!strcmp(scenario, "threads")) {
		race();
	} else if (!strcmp(scenario, "children")) {
		start_children();
	} else {
		a(), b(), b(), c();
		for (int call = 0; count > 2 && call < 10000; call++)
			b();
		if (!strcmp(scenario, "reset"))
			onset_reset();
		a(), c(), b();
		if (!strcmp(scenario, "crash"))
			__builtin_trap();
	}
	return 0;
}
