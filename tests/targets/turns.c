/* Threads that take turns. Each prints the name of every function that it calls, and its own id. */
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define STEP(name)                                                                                 \
	__attribute__((noinline)) void step_##name(void)                                           \
	{                                                                                          \
		dprintf(STDOUT_FILENO, "%s %ld\n", #name, syscall(SYS_gettid));                    \
	}

STEP(alone)
STEP(first)
STEP(inner)
STEP(first_again)
STEP(between)
STEP(second)
STEP(forked)
STEP(last)

static void await_thread(void *(*body)(void *))
{
	pthread_t thread;

	pthread_create(&thread, NULL, body, NULL);
	pthread_join(thread, NULL);
}

static void *run_inner(void *unused)
{
	step_inner();
	return unused;
}

static void *run_first(void *unused)
{
	step_first();
	await_thread(run_inner);
	step_first_again();
	return unused;
}

static void *run_second(void *unused)
{
	step_second();
	if (!fork()) {
		step_forked();
		_exit(0);
	}
	wait(NULL);
	return unused;
}

int main(void)
{
	step_alone();
	await_thread(run_first);
	step_between();
	await_thread(run_second);
	step_last();
	return 0;
}
