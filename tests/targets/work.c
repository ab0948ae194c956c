/*
 * work STEP...: uses known amounts of time and memory.
 *
 *     cpu MS     computes until the process has used that much     hold MIB   touches that much
 *     die        is killed                                         stay       says so, and pauses
 *     exec, run or run-and-die COMMAND...     becomes it, or spawns it and waits
 */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

extern char **environ;

static void compute_until(long milliseconds)
{
	while (clock() < milliseconds * (CLOCKS_PER_SEC / 1000))
		continue;
}

static int run(char **command, int then_dies)
{
	pid_t child;

	if (posix_spawn(&child, *command, NULL, NULL, command, environ) || wait(NULL) != child)
		return 1;
	return then_dies ? raise(SIGKILL) : 0;
}

int main(int count, char **words)
{
	for (char **step = words + 1; step < words + count; step++) {
		if (!strcmp(*step, "cpu"))
			compute_until(strtol(*++step, NULL, 10));
		else if (!strcmp(*step, "hold"))
			(void)mmap(NULL, strtoul(*++step, NULL, 10) << 20, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
		else if (!strcmp(*step, "die"))
			raise(SIGKILL);
		else if (!strcmp(*step, "stay"))
			return puts("staying") < 0 || fflush(stdout) || pause();
		else if (!strcmp(*step, "exec"))
			return execv(step[1], step + 1);
		else
			return run(step + 1, !strcmp(*step, "run-and-die"));
	}
	return 0;
}
