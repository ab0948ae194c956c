/* Calls a, b, b, c, a, and then ends in the way that it is told to. Built in many ways. */
#include "steps.h"

#include <signal.h>
#include <unistd.h>

STEP(constructor)
STEP(a)
STEP(b)
STEP(c)
STEP(never)

__attribute__((constructor)) static void construct(void)
{
	step_constructor();
}

int main(int count, char **arguments)
{
	const char *ending = count > 1 ? arguments[1] : "";

	step_a();
	step_b();
	step_b();
	step_c();
	step_a();
	if (!strcmp(ending, "never"))
		step_never();
	if (!strcmp(ending, "kill"))
		raise(SIGKILL);
	if (!strcmp(ending, "segv"))
		*(volatile char *)ending = *(volatile char *)(long)count;
	if (!strcmp(ending, "_exit"))
		_exit(3);
	if (!strcmp(ending, "exec"))
		execvp(arguments[2], arguments + 2);
	if (!strcmp(ending, "pause"))
		pause();
	puts("done");
	return !strcmp(ending, "fail") ? 7 : 0;
}
