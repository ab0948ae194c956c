/* Armed copies against objdump, by tests/tools/check-stubs; and that tool against damaged ones. */
#include "collector/binary/prepare.h"
#include "collector/prepared/prepared.h"
#include "tests/support/harness.h"
#include "tests/support/seeded.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

SHELL_SUITE(collector_stubs);

#define LIBRARY_OF(program, name) "$(ldd $(command -v " program ") | awk '/" name "/ { print $3 }')"

static void expect_sound(const char *module)
{
	const char *summary = ok("check-stubs %s", module);

	cr_expect_gt(strtol(summary, NULL, 10), 1000, "%s", summary);
}

Test(collector_stubs, those_of_bash_and_the_c_and_cxx_libraries_are_sound)
{
	expect_sound("$BASH");
	expect_sound(LIBRARY_OF("exceptions", "libc.so"));
	expect_sound(LIBRARY_OF("exceptions", "libstdc"));
}

Test(collector_stubs, those_around_system_calls_are_sound)
{
	ok("check-stubs " LIBRARY_OF("exceptions",
				     "libc.so") " --system-calls | grep -E ' [0-9]{3,} guards'");
	ok("check-stubs /lib64/ld-linux-x86-64.so.2 --system-calls | grep -E ' [0-9]{2,} guards'");
}

Test(collector_stubs, those_of_git_python_and_libcrypto_are_sound)
{
	require("command -v git && command -v openssl && test -x /usr/bin/python3",
		"git, openssl and python3");
	expect_sound("$(command -v git)");
	expect_sound("/usr/bin/python3");
	expect_sound(LIBRARY_OF("openssl", "libcrypto"));
}

Test(collector_stubs, those_of_awkward_entries_and_of_every_kind_of_build_are_sound)
{
	ok("for target in entries entries-nopie x86_64 calls-static; do check-stubs "
	   "$TARGETS/$target; "
	   "done");
	ok("for flags in -O0 '-O0 -g' -Os '-O2 -fno-plt -fstack-protector-all' '-O1 -fno-pie "
	   "-no-pie' "
	   "'-O2 -fcf-protection -fpatchable-function-entry=5' '-fno-asynchronous-unwind-tables'; "
	   "do cc $flags -D_GNU_SOURCE -pthread $SOURCE/tests/targets/threads.c -o app; "
	   "check-stubs app; done");
}

/* `1f` and `2b` are labels in the same function. */
static const char *const instructions[] = {
	"push %rbx",
	"push %r12",
	"pop %rbx",
	"push %rbp; mov %rsp, %rbp",
	"leave",
	"sub $8, %rsp",
	"mov %rdi, %rbp",
	"xchg %eax, %ebp",
	"inc %ebp",
	"nop",
	"endbr64",
	"xor %eax, %eax",
	"mov $1, %eax",
	"movabs $0x123456789, %rax",
	"cltq",
	"div %ecx",
	"mov %edi, -4(%rbp)",
	"push %rbp; mov %rsp, %rbp; sub $72, %rsp; mov %edi, -180(%rbp)",
	"mov %edi, -8(%rsp)",
	"mov 8(%rsp), %eax",
	"mov (%rdi), %eax",
	"mov (%r12), %eax",
	"mov 8(%r13), %eax",
	"mov (%rsp,%rdi), %eax",
	"mov 0x10, %eax",
	"mov %fs:0x28, %rax",
	"mov %gs:0x28, %rax",
	"mov %fs:(%rax), %eax",
	"mov %gs:8(%rsp), %eax",
	"movabs 0x123456789, %eax",
	"lods (%rsi), %al",
	"rep movsb",
	"push (%rdi)",
	"lea datum(%rip), %rax",
	"mov datum(%rip), %eax",
	"movw $1, datum(%rip)",
	"lock addl $1000, datum(%rip)",
	"pshufd $1, datum(%rip), %xmm0",
	"lea datum(%eip), %eax",
	"vpaddd datum(%rip), %zmm1, %zmm2",
	"vzeroupper",
	"addsd %xmm1, %xmm0",
	"pxor %xmm0, %xmm0",
	"call f0",
	"call *%rax",
	"call *(%rax)",
	"call *8(%rsp)",
	"call *(%r12)",
	"call *datum(%rip)",
	"notrack call *%rdx",
	"addr32 call f0",
	"call 1f",
	"jmp f0",
	"jmp *%rax",
	"jmp *datum(%rip)",
	"jmp 1f",
	"jz 1f",
	"jnz 2b",
	"jz f0",
	"jrcxz 1f",
	"loop 2b",
	".byte 0xf2; jmp f0", /* bnd, which newer assemblers refuse */
	"xbegin 1f",
	"ret",
	"ret $8",
	"rep ret",
	"ud2",
	"hlt",
	"int3",
	"syscall",
	"mov $10, %eax; syscall",
	"cpuid",
};

/* They begin as no compiler would begin one. */
static void write_random_functions(const char *path, uint64_t seed)
{
	FILE *file = fopen(path, "we");

	for (int number = 0; number < 20000; number++) {
		const uint64_t count = 1 + seeded_below(&seed, 7);
		const uint64_t behind = seeded_below(&seed, count),
			       ahead = seeded_below(&seed, count);

		fprintf(file, ".p2align %d; .type f%d, @function; f%d: .cfi_startproc; 2:\n",
			(int)seeded_below(&seed, 5), number, number);
		for (uint64_t index = 0; index < count; index++)
			fprintf(file, "%s%s%s\n", index == behind ? "2: " : "",
				index == ahead ? "1: " : "",
				instructions[seeded_below(&seed, sizeof(instructions) /
									 sizeof(*instructions))]);
		fprintf(file, "1: ret; .cfi_endproc; .size f%d, . - f%d\n", number, number);
	}
	fputs(".data; datum: .zero 64; .section .note.GNU-stack\n", file);
	fclose(file);
}

Test(collector_stubs, those_of_random_functions_are_sound)
{
	write_random_functions("random.s", 1);
	ok("cc -shared -nostdlib random.s -o module");
	expect_sound("module");
}

/* Changes to these go to the files `module` and `copy`. */
static uint8_t *module_bytes, *copy_bytes;
static struct prepared prepared;

static uint8_t *map_shared(int fd)
{
	uint8_t *bytes = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ | PROT_WRITE,
			      MAP_SHARED, fd, 0);

	cr_assert(bytes != MAP_FAILED);
	close(fd);
	return bytes;
}

static void prepare_example(void)
{
	_Atomic uint32_t percent;
	int module_fd, copy_fd;

	ok("cc -shared -nostdlib $SOURCE/tests/targets/displaced.S -o module; : >copy");
	module_fd = open("module", O_RDWR | O_CLOEXEC);
	copy_fd = open("copy", O_RDWR | O_CLOEXEC);
	cr_assert_eq(prepare_module(module_fd, "module", COPY_FIRST_CALLS, copy_fd, &percent), 0);
	cr_assert_eq(prepared_open(&prepared, copy_fd), 0);
	module_bytes = map_shared(module_fd);
	copy_bytes = map_shared(copy_fd);
	expect_within(ok("check-stubs module copy"), "7 functions, 1 guards");
}

static struct armed_site *sites(void)
{
	return (struct armed_site *)(copy_bytes + prepared.summary.layout.stubs.offset);
}

static struct armed_site *site_of(const char *name)
{
	uint32_t index = 0;

	while (strcmp(prepared_name(&prepared, &prepared.functions[index]), name) != 0)
		index++;
	return &sites()[index];
}

static uint8_t *stub_of(const struct armed_site *site)
{
	return (uint8_t *)sites() + site->stub;
}

static void expect_finding(const char *words)
{
	const struct outcome outcome = run("check-stubs module copy");

	cr_expect(outcome.status == 1 && strstr(outcome.out, words), "no <%s> in: " OUTPUT, words,
		  outcome.out);
}

static void expect_found_with(uint8_t *byte, uint8_t value, const char *words)
{
	const uint8_t sound = *byte;

	*byte = value;
	expect_finding(words);
	*byte = sound;
}

Test(collector_stubs, a_change_to_any_byte_of_the_displaced_instructions_is_found)
{
	static const char *const names[] = { "relative", "branching", "calling" };

	prepare_example();
	for (size_t index = 0; index < sizeof(names) / sizeof(*names); index++) {
		const struct armed_site *site = site_of(names[index]);

		cr_assert_lt(stub_of(site) + site->displaced, stub_of(site + 1));
		for (uint8_t *byte = stub_of(site) + site->displaced; byte < stub_of(site + 1);
		     byte++)
			expect_found_with(byte, *byte ^ 2, "its stub");
	}
	prepared_close(&prepared);
}

Test(collector_stubs, every_other_kind_of_damage_is_found)
{
	const uint8_t push_rdx = 0x52, less_than_red_zone = 0xc0;
	struct armed_site *site;

	prepare_example();
	site = site_of("relative");
	expect_found_with(stub_of(site) + site->landing, push_rdx, "a wrong `push %rdx`");
	expect_found_with(&site->references[0], 0, "does not do as `cmpl");
	expect_found_with(&site->original[4], 0xff, "would not give the original");
	/* In this library, addresses are file offsets. */
	expect_found_with(&copy_bytes[site->address + 2], ~copy_bytes[site->address + 2],
			  "no jump to its stub");
	expect_found_with(&copy_bytes[site->address + 5], 0xcc, "which is no site");
	expect_found_with(&site_of("faulting")->flags, 0, "can fault");
	site = site_of("looping");
	expect_found_with(stub_of(site) + site->landing + 4, less_than_red_zone, "the red zone");
	prepared_close(&prepared);
}

/* The module and its copy change alike, as if the preparer had overlooked the branch. */
Test(collector_stubs, a_branch_into_a_jump_and_a_misplaced_site_are_found)
{
	const struct prepared_function *stray;
	uint64_t distance_at;

	prepare_example();
	stray = &prepared.functions[site_of("stray") - sites()];
	distance_at = stray->address + stray->size - sizeof(int32_t);
	for (int byte = 1; byte <= 4; byte++) {
		copy_bytes[distance_at] = ++module_bytes[distance_at];
		expect_finding("leads into its jump");
	}
	copy_bytes[distance_at] = ++module_bytes[distance_at];
	ok("check-stubs module copy");
	site_of("branching")->address += 4;
	expect_finding("a call need not reach it");
	site_of("relative")->address++;
	expect_finding("inside an instruction");
	prepared_close(&prepared);
}
