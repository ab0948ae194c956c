// What a program can see of the stubs: through faults, unwinding, and the room on its stack.
// It is built with -fnon-call-exceptions.
#include "steps.h"

#include <csignal>
#include <cstdint>
#include <execinfo.h>
#include <initializer_list>
#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#define FUNCTION(name, body)                                                                       \
	__asm__(".pushsection .text; .balign 16; .type " #name ", @function; " #name               \
		": .cfi_startproc\n" body "\n.cfi_endproc; .size " #name ", . - " #name            \
		"; .balign 16; .popsection");                                                      \
	extern "C" long name(const long *)
#define PUSH(register)                                                                             \
	"push %" #register "; .cfi_adjust_cfa_offset 8; .cfi_rel_offset " #register ", 0\n"
#define POP(register) "pop %" #register "; .cfi_adjust_cfa_offset -8; .cfi_restore " #register "\n"

enum {
	HOT = 20000, // calls, after which a function is restored
};

// One for each shape of stub. Each returns 7, given the address of a 7.
FUNCTION(step_plain, "mov $7, %eax; ret");
FUNCTION(step_pushes,
	 PUSH(rbx) PUSH(rbp) "mov %rdi, %rbx; mov (%rbx), %rax\n" POP(rbp) POP(rbx) "ret");
FUNCTION(step_calls, PUSH(rbx) "call step_plain\n" POP(rbx) "ret");
FUNCTION(step_branches, "test %rdi, %rdi; jnz 1f; ud2; 1: mov $7, %eax; ret");
FUNCTION(step_loads_first, "mov (%rdi), %rax; ret");
FUNCTION(step_must_load, "mov (%rdi), %rax; jnz 1f; 1: ret");
FUNCTION(step_goes_on, "mov -8(%rsp), %rax; ret");
FUNCTION(step_leaves_data, "movq $7, -8(%rsp); jmp step_goes_on");
FUNCTION(step_guarded, "xor %edi, %edi; mov $28, %eax; syscall; mov $7, %eax; ret"); // madvise
FUNCTION(step_guarded_later, "mov $0, %edi; mov $28, %eax; syscall; mov $7, %eax; ret");

static long (*const volatile shapes[])(const long *) = {
	step_plain,	step_pushes,	  step_calls,	step_branches,	    step_loads_first,
	step_must_load, step_leaves_data, step_guarded, step_guarded_later,
};
static const long seven = 7;

static void handle(int signal, void (*handler)(int, siginfo_t *, void *))
{
	struct sigaction action = {};

	action.sa_sigaction = handler;
	action.sa_flags = SA_SIGINFO | SA_NODEFER;
	sigaction(signal, &action, nullptr);
}

static void throw_place(int, siginfo_t *, void *context)
{
	throw static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
}

// With threads, and where code may not be writable, nothing can be restored.
static void start_thread_if(const char *argument)
{
	pthread_t thread;

	if (argument)
		CHECK(!pthread_create(
			&thread, nullptr, [](void *) -> void * { return nullptr; }, nullptr));
}

// Prints where in the function each fault was, at a first call, a later one and a hot one.
static void faults(char **arguments)
{
	start_thread_if(arguments[0]);
	handle(SIGSEGV, throw_place);
	for (auto *function : { step_pushes, step_loads_first, step_must_load }) {
		for (int call = 0; call < HOT; call++) {
			try {
				CHECK(function(call > 2 && call < HOT - 1 ? &seven : nullptr) == 7);
			} catch (greg_t place) {
				printf("%lld\n", arguments[0] ? 0 : place - (greg_t)function);
			}
		}
	}
}

static void *outer_frame;
static int steps_seen, steps_lost;
static volatile int throw_after = -1;

static void on_step(int, siginfo_t *, void *)
{
	void *frames[32];
	bool has_outer_frame = false;

	if (throw_after >= 0) {
		if (!throw_after--)
			throw 0;
		return;
	}
	for (int count = backtrace(frames, 32); count--;)
		has_outer_frame |= frames[count] == outer_frame;
	steps_seen++;
	steps_lost += !has_outer_frame;
}

// With the trap flag, which raises SIGTRAP after each instruction.
FUNCTION(start_stepping, "pushfq; .cfi_adjust_cfa_offset 8; orq $0x100, (%rsp);"
			 "popfq; .cfi_adjust_cfa_offset -8; ret");
FUNCTION(stop_stepping, "pushfq; .cfi_adjust_cfa_offset 8; andq $~0x100, (%rsp);"
			"popfq; .cfi_adjust_cfa_offset -8; ret");

__attribute__((noinline)) static void trace_call(long (*function)(const long *))
{
	long result;

	outer_frame = __builtin_return_address(0);
	start_stepping(nullptr);
	result = function(&seven);
	stop_stepping(nullptr);
	CHECK(result == 7);
}

// A backtrace from every instruction reaches this function, and a throw from any of them is caught.
static void unwinds(char **arguments)
{
	void *first[1];

	start_thread_if(arguments[0]);
	backtrace(first, 1); // it loads the unwinder
	handle(SIGTRAP, on_step);
	for (int round = 0; round < 2; round++)
		for (auto *function : shapes)
			trace_call(function);
	CHECK(steps_seen > 100);
	printf("%d steps lost\n", steps_lost);
	for (auto *function : shapes) {
		for (int steps = 0; throw_after < 0; steps++) {
			try {
				throw_after = steps;
				trace_call(function);
			} catch (int thrown) {
				CHECK(thrown == 0);
			}
		}
		throw_after = -1;
	}
}

struct Farewell {
	~Farewell()
	{
		steps_taken++;
	}
};

// A frame with a destructor can be unwound only from a call.
__attribute__((noinline)) static void spin()
{
	// NOLINTNEXTLINE(cert-pos47-c,concurrency-thread-canceltype-asynchronous)
	pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
	for (steps_taken++;;)
		for (auto *function : shapes)
			function(&seven);
}

static void *run_until_cancelled(void *)
{
	const Farewell farewell;

	spin();
	return nullptr;
}

// Counts the destructors that run, in threads that are cancelled wherever they happen to be.
static void cancels(char **)
{
	for (int round = 0; round < 100; round++) {
		pthread_t thread;

		CHECK(!pthread_create(&thread, nullptr, run_until_cancelled, nullptr));
		while (steps_taken == 2 * round)
			usleep(20);
		CHECK(!pthread_cancel(thread) && !pthread_join(thread, nullptr));
		CHECK(steps_taken == 2 * round + 2);
	}
}

static ucontext_t outside, inside;

static void coroutine()
{
	for (int call = 0; call < HOT; call++)
		step_plain(&seven), step_loads_first(&seven), step_must_load(&seven);
}

static void *enter_coroutine(void *size)
{
	char *memory = static_cast<char *>(
		mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	CHECK(!mprotect(memory, 4096, PROT_NONE));
	getcontext(&inside);
	inside.uc_stack = { memory + 4096, 0, strtoul(static_cast<char *>(size), nullptr, 10) };
	inside.uc_link = &outside;
	makecontext(&inside, coroutine, 0);
	CHECK(!swapcontext(&outside, &inside));
	return nullptr;
}

// On a stack of the given size, above a page that must not be touched. With more, in a thread.
static void small_stack(char **arguments)
{
	pthread_t thread;

	if (!arguments[1])
		enter_coroutine(arguments[0]);
	else
		CHECK(!pthread_create(&thread, nullptr, enter_coroutine, arguments[0]) &&
		      !pthread_join(thread, nullptr));
}

SCENARIOS(SCENARIO(faults), SCENARIO(unwinds), SCENARIO(cancels), SCENARIO(small_stack))
