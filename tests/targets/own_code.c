/*
 * Programs that change their own code. The first argument of each is its route to the kernel: libc,
 * syscall, key, inline, or from dlsym, handle or neighbour. With -DLOOPING, the inline call has no
 * room for a guard.
 */
#include "steps.h"
#ifdef __x86_64__
#include "x86_64/own_code.h"
#else
#include "aarch64/own_code.h"
#endif

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define READ_EXECUTE (PROT_READ | PROT_EXEC)

enum {
	HOT = 20000, /* calls, after which a function is restored */
};

STEP(before)
STEP(after)

extern char etext[];

static const char *route;

static void *find(const char *name)
{
	if (!strcmp(route, "neighbour"))
		return dlsym(dlopen("libm.so.6", RTLD_NOW), name);
	return dlsym(strcmp(route, "handle") ? RTLD_DEFAULT : dlopen("libc.so.6", RTLD_NOW), name);
}

static long ask_kernel(long number, const char *name, const long *a)
{
	if (!strcmp(route, "syscall"))
		return syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
	if (!strcmp(route, "inline"))
		return call_inline(number, a);
	if (!strcmp(route, "key") && number == SYS_mprotect)
		return pkey_mprotect((void *)a[0], (size_t)a[1], (int)a[2], -1);
	return ((long (*)(long, long, long, long, long, long))find(name))(a[0], a[1], a[2], a[3],
									  a[4], a[5]);
}

#define KERNEL(name, ...) ask_kernel(SYS_##name, #name, (const long[6]){ __VA_ARGS__ })

static long text, text_size;

static void begin(char **arguments)
{
	const long page = getpagesize();

	route = arguments[0];
	text = (long)step_before & -page;
	text_size = ((long)etext - text + page - 1) & -page;
	step_before();
}

static void protect(int protection)
{
	CHECK(!(int)KERNEL(mprotect, text, text_size, protection));
}

/* After a change, on a processor whose instruction cache does not notice one. */
static void synchronise(void)
{
	__builtin___clear_cache((char *)text, (char *)text + text_size);
}

static void heat(void (*function)(void))
{
	for (int call = 0; call < HOT; call++)
		function();
}

/* As hardening code does. */
static void protects(char **arguments)
{
	begin(arguments);
	protect(READ_EXECUTE);
	heat(step_after);
}

/* Through a pointer, or onset would see the accesses and leave the function unarmed. */
static int (*volatile const answering)(void) = answer;

/* It looks for the constant, which a jump would have covered. The code then stays writable. */
static void edits(char **arguments)
{
	const code_unit before = ANSWER_UNIT(41);
	code_unit *constant;

	begin(arguments);
	printf("%d\n", answering());
	protect(READ_EXECUTE | PROT_WRITE);
	constant = memmem((void *)answering, 8, &before, sizeof(before));
	CHECK(constant);
	heat(step_before);
	*constant = ANSWER_UNIT(42);
	synchronise();
	printf("%d\n", answering());
	step_after();
}

/* As mocking libraries do: keep a function's first bytes, replace them, and put them back later. */
static void mocks(char **arguments)
{
	code_unit *volatile function = (code_unit *)step_after;
	char saved[16];

	begin(arguments);
	memcpy(saved, function, sizeof(saved));
	protect(READ_EXECUTE | PROT_WRITE);
	*function = RETURN_INSTRUCTION;
	synchronise();
	heat(step_after);
	memcpy(function, saved, sizeof(saved));
	synchronise();
	protect(READ_EXECUTE);
	heat(step_after);
	printf("%d\n", steps_taken);
}

static void mocks_five_bytes(char **arguments)
{
	long (*volatile function)(const long *) = load_first;
	char saved[5];

	begin(arguments);
	memcpy(saved, (void *)function, sizeof(saved));
	protect(READ_EXECUTE | PROT_WRITE);
	memcpy((void *)function, saved, sizeof(saved));
	protect(READ_EXECUTE);
	printf("%ld\n", function(&text));
}

/* These two are how programs get their code onto huge pages. */
static void moves_copy(char **arguments)
{
	char *copy;

	begin(arguments);
	copy = mmap(NULL, (size_t)text_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	memcpy(copy, (void *)text, (size_t)text_size);
	CHECK(!mprotect(copy, (size_t)text_size, READ_EXECUTE));
	CHECK(KERNEL(mremap, (long)copy, text_size, text_size, MREMAP_MAYMOVE | MREMAP_FIXED,
		     text) == text);
	heat(step_after);
}

static void maps_copy(char **arguments)
{
	const int fd = memfd_create("code", 0);

	begin(arguments);
	CHECK(write(fd, (void *)text, (size_t)text_size) == text_size);
	CHECK(KERNEL(mmap, text, text_size, READ_EXECUTE, MAP_PRIVATE | MAP_FIXED, fd, 0) == text);
	heat(step_after);
}

/* The file's own bytes have no jumps. In this program, addresses are offsets into the file. */
static void maps_file(char **arguments)
{
	extern const ElfW(Ehdr) __ehdr_start;

	begin(arguments);
	CHECK(KERNEL(mmap, text, text_size, READ_EXECUTE, MAP_PRIVATE | MAP_FIXED,
		     open("/proc/self/exe", O_RDONLY), text - (long)&__ehdr_start) == text);
	heat(step_after);
}

static void discards(char **arguments)
{
	begin(arguments);
	heat(step_before);
	CHECK(!(int)KERNEL(madvise, text, text_size, MADV_DONTNEED));
	heat(step_before);
	step_after();
}

#define DEFINE(n)                                                                                  \
	__attribute__((noinline)) static void busy_##n(void)                                       \
	{                                                                                          \
		steps_taken += (n);                                                                \
	}
#define LIST(n) busy_##n,

TIMES_256(DEFINE)

static atomic_bool is_done;

static void *heat_all(void *unused)
{
	static void (*const volatile functions[])(void) = { TIMES_256(LIST) };

	for (size_t index = 0; index < sizeof(functions) / sizeof(*functions); index++)
		heat(functions[index]);
	is_done = true;
	return unused;
}

/* One thread makes functions hot, while the other keeps setting the protection of their pages. */
static void contends(char **arguments)
{
	pthread_t thread;

	begin(arguments);
	CHECK(!pthread_create(&thread, NULL, heat_all, NULL));
	while (!is_done)
		protect(READ_EXECUTE);
	CHECK(!pthread_join(thread, NULL));
	step_after();
}

/* The filter kills for the calls that a restore makes. */
static void filters(char **arguments)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 1, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_rt_sigprocmask, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	begin(arguments);
	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(!(int)KERNEL(prctl, PR_SET_SECCOMP, SECCOMP_MODE_FILTER, (long)&program));
	heat(step_after);
}

/* Returns how many mappings there are, and counts those of writable code. */
static int read_mappings(int *writable)
{
	FILE *maps = fopen(OWN_MAPS, "r");
	char line[4096];
	int count = 0;

	for (; fgets(line, sizeof(line), maps); count++)
		*writable += strstr(line, " rwx") != NULL;
	fclose(maps);
	return count;
}

/* It is run with a payload after its ELF data too, and is then patched in place. */
static void counts_writable_code(char **arguments)
{
	int writable = 0, before = read_mappings(&writable), after;

	heat_all(NULL);
	after = read_mappings(&writable);
	printf("%d writable, %d more mappings\n", writable, arguments[0] ? 0 : after - before);
}

static void forks_meanwhile(char **arguments)
{
	pthread_t thread;
	int writable = 0, status;

	CHECK(!pthread_create(&thread, NULL, heat_all, NULL));
	while (!is_done) {
		if (!fork())
			_exit(read_mappings(&writable) && writable);
		CHECK(wait(&status) > 0 && !status);
	}
}

SCENARIOS(SCENARIO(protects), SCENARIO(edits), SCENARIO(mocks), SCENARIO(mocks_five_bytes),
	  SCENARIO(moves_copy), SCENARIO(maps_copy), SCENARIO(maps_file), SCENARIO(discards),
	  SCENARIO(contends), SCENARIO(forks_meanwhile), SCENARIO(filters),
	  SCENARIO(counts_writable_code))
