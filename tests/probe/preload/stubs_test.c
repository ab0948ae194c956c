/* A function that runs through its stub behaves as it does in a plain run. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_stubs);

#define require_stub_unwinding()                                                                   \
	require("nm -D $(c++ -print-file-name=libgcc_s.so.1) | grep -q _dl_find_object",           \
		"a libgcc that uses _dl_find_object")

#define ALL_SHAPES                                                                                 \
	"plain pushes calls branches loads_first must_load leaves_data goes_on guarded "           \
	"guarded_later"

/* Where code may not be writable. */
static void record_read_only(const char *command)
{
	expect_text(ok("deny writable_code onset record %s; echo .", command),
		    ok("%s; echo .", command));
	expect_text(query(".processes[0] | steps != \"\""), "true");
}

Test(probe_stubs, a_fault_is_at_its_own_address_and_can_throw)
{
	record_unharmed("stubs faults");
	expect_text(query(".processes[0] | steps"), "pushes loads_first must_load");
}

Test(probe_stubs, so_it_is_where_code_may_not_be_writable)
{
	record_read_only("stubs faults");
	require_stub_unwinding();
	record_read_only("stubs faults in_threads");
}

Test(probe_stubs, each_of_their_instructions_can_be_unwound)
{
	require_stub_unwinding();
	expect_text(ok("onset record stubs unwinds"), "0 steps lost");
	expect_text(query(".processes[0] | steps"), ALL_SHAPES);
	record_unharmed("stubs cancels");
	record_read_only("stubs unwinds in_threads");
	record_read_only("stubs cancels");
}

Test(probe_stubs, first_calls_and_restores_fit_on_a_stack_of_256_bytes)
{
	record_unharmed("stubs small_stack 256");
	expect_text(query(".processes[0] | steps"), "plain loads_first must_load");
	record_unharmed("stubs small_stack 256 in_thread");
	expect_text(query(".processes[0] | steps"), "plain loads_first must_load");
}

/* Without -O the arguments go below the stack pointer. These start at every place in a cache line.
 */
Test(probe_stubs, what_a_function_has_stored_before_its_site_is_kept)
{
	ok("for n in $(seq 64); do echo \"int f$n(int a, int b) { int t[40];"
	   "for (int i = 0; i < 40; i++) t[i] = a + i; return t[9] + b$(printf ' + a%%.0s' $(seq "
	   "$((n %% 3)))); }"
	   "int g$n(int a) { return a + $n; }\"; done >app.c;"
	   "{ echo 'int printf(const char *, ...); int main(void) {';"
	   "for n in $(seq 64); do echo \"printf(\\\"%%d %%d \\\", f$n(3, 4), g$n(5));\"; done; "
	   "echo }; } >>app.c;"
	   "cc -O0 -g app.c -o app");
	record_unharmed("./app");
}

#define BUILD_LOOP(flags)                                                                          \
	"cat >loop.c <<'END'\n"                                                                    \
	"#include <stdio.h>\n"                                                                     \
	"#include <sys/prctl.h>\n"                                                                 \
	"#include <unistd.h>\n"                                                                    \
	"volatile int sum;\n"                                                                      \
	"__attribute__((noinline)) void step_bare(void) { sum += 2; }\n"                           \
	"__attribute__((noinline)) int step_args(int n) {\n"                                       \
	"  step_bare();\n"                                                                         \
	"  return sum += n;\n"                                                                     \
	"}\n"                                                                                      \
	"int main(void) {\n"                                                                       \
	"  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);\n"                                           \
	"  step_args(1); dprintf(3, \"%%d\\n\", getpid());\n"                                      \
	"  while (access(\"go\", F_OK)) usleep(1000);\n"                                           \
	"  for (int n = 0; n < 50000; n++) step_args(n & 1);\n"                                    \
	"  printf(\"%%d\\n\", sum);\n"                                                             \
	"}\n"                                                                                      \
	"END\n" flags " -g loop.c -o loop"

static void debug_late(void)
{
	ok("rm -f go pid; mkfifo pid; onset record ./loop >out 3>pid & recording=$!; read -r pid "
	   "<pid;"
	   "gdb -batch -p $pid -ex 'break step_args' -ex 'break step_bare' -ex 'shell touch go' "
	   "-ex continue -ex continue -ex 'ignore 1 300' -ex 'delete 2' -ex continue -ex delete "
	   "-ex detach >log; wait $recording");
	expect_text(ok("grep -oE '^Breakpoint [12],' log | xargs"),
		    "Breakpoint 1, Breakpoint 2, Breakpoint 1,");
	expect_text(ok("cat out"), "125003");
	expect_text(query(".processes[0] | steps"), "args bare");
}

Test(probe_stubs, a_debugger_that_attaches_late_sets_and_removes_breakpoints)
{
	require("gdb -batch -ex run calls | grep -q done", "gdb, and the right to use ptrace");
	ok(BUILD_LOOP("cc -O0"));
	debug_late();
	ok(BUILD_LOOP("cc -O2"));
	debug_late();
	require("command -v clang-22 ld.lld-22", "clang 22");
	ok(BUILD_LOOP("clang-22 -O2 -gdwarf-4"));
	debug_late();
}

#define BUILD_RESETS "cc -O2 -pthread -I$SOURCE/probe $SOURCE/tests/targets/resets.c "
#define NAMES "[.processes[0].calls[].name | select(length == 1)] | join(\" \")"

Test(probe_stubs, a_reset_is_exact_in_an_unchanged_binary_even_for_hot_functions)
{
	ok(BUILD_RESETS "$BUILD/libonset.a -o app");
	record_unharmed("./app reset hot");
	expect_text(query(NAMES), "a c b");
	expect_text(query(".processes[0] | [.notes, .not_reset]"), "[[],[]]");
}

Test(probe_stubs, a_reset_that_comes_unannounced_names_the_functions_that_were_restored)
{
	ok(BUILD_RESETS "$BUILD/libonset.a -o app; objcopy -R .note.onset.reset app");
	record_unharmed("./app reset hot");
	expect_text(query(NAMES), "a c");
	expect_text(query(".processes[0] | [.notes[].text_code, .not_reset[].name]"),
		    "[\"reset_inexact\",\"b\"]");
}

Test(probe_stubs, a_loop_that_runs_through_a_reset_is_no_new_call)
{
	ok("echo '#include <onset.h>\n#include <stdlib.h>\nint n;"
	   "__attribute__((noinline)) void a(void) { if (++n == 2) onset_reset(); if (n == 4) "
	   "exit(0); }"
	   "asm(\".text; .type b, @function; b: .cfi_startproc; call a; jmp b; .cfi_endproc; .size "
	   "b, . - b\");"
	   "void b(void); int main(void) { asm(\"and $-16, %%rsp; push %%rax\"); b(); }' >app.c;"
	   "cc -O1 -I$SOURCE/probe app.c $BUILD/libonset.a -o app");
	record_unharmed("./app");
	expect_text(query(NAMES), "a");
	expect_text(query("[.processes[0].not_reset[].name | select(length == 1)]"), "[\"b\"]");
}

Test(probe_stubs, each_call_carries_its_thread)
{
	ok(BUILD_RESETS "$BUILD/libonset.a -o app; onset record ./app threads");
	expect_text(query(".processes[0] | .pid as $pid | [.calls[] | select(.name | IN(\"main\", "
			  "\"a\")) | [.name, .tid == $pid, .tid > 0]]"),
		    "[[\"main\",true,true],[\"a\",false,true]]");
}
