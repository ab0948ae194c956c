/* First calls from threads and signal handlers. */
#include "steps.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEFINE(n)                                                                                  \
	__attribute__((noinline)) static long step_##n(long sum)                                   \
	{                                                                                          \
		return sum * 3 % 1000003 + (n);                                                    \
	}
#define LIST(n) step_##n,

enum {
	THREADS = 8,
	FUNCTIONS = 256,
};

TIMES_256(DEFINE)
static long (*const volatile functions[FUNCTIONS])(long) = { TIMES_256(LIST) };

STEP(handler)
STEP(jumper)
STEP(landed)

static pthread_barrier_t together;

static void *call_all(void *result)
{
	for (int index = 0; index < FUNCTIONS; index++) {
		pthread_barrier_wait(&together);
		*(long *)result = functions[index](*(long *)result);
	}
	return NULL;
}

/* With an argument, the main thread forks all the while. */
static void race(char **arguments)
{
	pthread_t threads[THREADS];
	long results[THREADS] = { 0 };
	int status;

	pthread_barrier_init(&together, NULL, THREADS);
	for (int index = 0; index < THREADS; index++)
		CHECK(!pthread_create(&threads[index], NULL, call_all, &results[index]));
	for (int round = 0; arguments[0] && round < 20; round++) {
		if (!fork())
			_exit(functions[FUNCTIONS - 1](0) != 13333);
		CHECK(wait(&status) > 0 && !status);
	}
	for (int index = 0; index < THREADS; index++) {
		pthread_join(threads[index], NULL);
		printf("%ld\n", results[index]);
	}
}

static void *heat_all(void *result)
{
	for (int index = 0; index < FUNCTIONS; index++)
		for (int call = 0; call < 10000; call++)
			*(long *)result = functions[index](*(long *)result);
	return NULL;
}

/* Functions are restored while other threads run them. */
static void heat(char **arguments)
{
	pthread_t threads[THREADS];
	long results[THREADS] = { 0 };

	for (int index = 0; index < THREADS; index++)
		CHECK(!pthread_create(&threads[index], NULL, heat_all, &results[index]));
	for (int index = 0; index < THREADS; index++) {
		pthread_join(threads[index], NULL);
		printf("%ld\n", results[index]);
	}
}

static void on_signal(int signal)
{
	step_handler();
}

/* The kernel's own minimum and a kilobyte, with a page below it that must not be touched. */
static void small_stack(char **arguments)
{
	const size_t size = (getauxval(AT_MINSIGSTKSZ) ?: 2048) + 1024;
	char *memory =
		mmap(NULL, 4096 + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(!mprotect(memory, 4096, PROT_NONE));
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = memory + 4096, .ss_size = size }, NULL));
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK },
		  NULL);
	raise(SIGUSR1);
}

static volatile int next_from_top = FUNCTIONS;

static void on_timer(int signal)
{
	if (next_from_top)
		functions[--next_from_top](0);
}

/* Handlers make first calls while the code that they interrupt is in the middle of others. */
static void interrupted(char **arguments)
{
	long sum = 0;

	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 30 }, { 0, 30 } }, NULL);
	for (int index = 0; index < FUNCTIONS; index++)
		sum = functions[index](sum);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	printf("%ld\n", sum);
}

static void jump(char **arguments)
{
	static jmp_buf landing;

	if (!setjmp(landing)) {
		step_jumper();
		longjmp(landing, 1);
	}
	step_landed();
}

SCENARIOS(SCENARIO(race), SCENARIO(heat), SCENARIO(small_stack), SCENARIO(interrupted),
	  SCENARIO(jump))
