/* Go programs as they are. */
#include "shm/os/arch.h"
#include "tests/support/harness.h"

#include <elf.h>

SHELL_SUITE(probe_go);

/* It asks no host. The tests share what it compiles, as a newer Go must its whole library. */
#define GO                                                                                         \
	"env GOPROXY=off GOTOOLCHAIN=local GOFLAGS=-buildvcs=false GOCACHE=$TARGETS/go-cache "     \
	"GOPATH=$PWD/gopath go"
#define IS_AARCH64 (SYS_MACHINE == EM_AARCH64)
#define STRESS "$SOURCE/tests/targets/go/stress_test.go"

static void build(const char *folder, const char *flags)
{
	require_program("go");
	ok("here=$PWD; cd $SOURCE/tests/targets/go/%s; " GO " build %s -o $here/app", folder,
	   flags);
}

static void build_stress(const char *flags)
{
	require_program("go");
	ok(GO " test -c %s -o app " STRESS, flags);
}

static void expect_stress_unharmed(void)
{
	record_unharmed("./app");
	expect_text(query("library(\"app\") | [.armed > 2000, .untraced_reason]"), "[true,null]");
	expect_text(query("[.processes[0].calls[].name | select(test(\"[.](descend|spin)$\"))]"),
		    "[\"command-line-arguments.descend\",\"command-line-arguments.spin\"]");
	expect_text(query("[images(\"echo\") | .argv[1]] | sort | add"), "01234567");
	expect_text(query("images(\"false\").exit_code"), "1");
	expect_same_outcome(run("onset record -e calls,time -- ./app 2>/dev/null"), run("./app"));
}

Test(probe_go, a_static_and_stripped_test_with_many_goroutines)
{
	build_stress("-ldflags=-s");
	expect_stress_unharmed();
}

Test(probe_go, the_same_linked_with_c)
{
	build_stress("-ldflags=-linkmode=external");
	expect_stress_unharmed();
}

/* Only the link is for a PIE, which spares compiling the library anew. It needs no C library. */
Test(probe_go, a_pie)
{
	build("app", "-ldflags=-buildmode=pie");
	expect_within(ok("readelf -l app"), "interpreter");
	record_unharmed("./app");
	expect_within(query("[.processes[0].calls[].name] | join(\" \")"), "main.step_wait");
}

Test(probe_go, a_program_without_sections)
{
	build("app", "");
	/* Where the section headers are, and how many. */
	ok("dd if=/dev/zero of=app bs=1 seek=40 count=8 conv=notrunc 2>log;"
	   "dd if=/dev/zero of=app bs=1 seek=60 count=4 conv=notrunc 2>log");
	record_unharmed("./app");
	expect_within(query("[.processes[0].calls[].name] | join(\" \")"), "main.step_wait");
}

Test(probe_go, the_go_command)
{
	require_program("go");
	record_unharmed(GO " version");
	ok("cp -r $SOURCE/tests/targets/go/app/. .;" GO " build -o plain;"
	   /* With another comment the package is compiled again, to the same code. */
	   "echo \"// $PWD\" >>main.go; onset record -- " GO " build -o app 2>log");
	expect_same_outcome(run("./app"), run("./plain"));
	expect_text(query("[images(\"compile\", \"link\") | select(.argv[1] != \"-V=full\")"
			  "| [program, .exit_code, (.calls | length > 1000)]] | unique"),
		    "[[\"compile\",0,true],[\"link\",0,true]]");
}

/* A traceback has addresses of the stack, which differ from run to run. */
Test(probe_go, a_panic_has_its_traceback)
{
#define WITHOUT_ADDRESSES                                                                          \
	" 2>&1 | grep -v '^onset:' | sed 's/0x[0-9a-f]\\{9,\\}//g'; echo ${PIPESTATUS[0]}"
	struct outcome plain;

	build("app", "");
	plain = run("./app crash" WITHOUT_ADDRESSES);
	expect_within(plain.out, "main.step_crash");
	expect_same_outcome(run("onset record -- ./app crash" WITHOUT_ADDRESSES), plain);
	expect_within(query("[.processes[0].calls[].name] | join(\" \")"), "runtime.sigpanic");
}

Test(probe_go, stubs_take_a_few_words_of_a_goroutine_s_stack)
{
	build("limits", "");
	expect_text(ok("./app stack"), "8");
	expect_text(ok("onset record -e calls,syscalls -- ./app stack 2>log"),
		    IS_AARCH64 ? "64" : "32");
}

Test(probe_go, a_fault_in_displaced_code_is_an_ordinary_panic)
{
	build("limits", "");
	/* There, threads keep it from being restored. */
	if (!IS_AARCH64)
		record_unharmed("./app fault");
	expect_within(ok("./app filtered-fault"), "nil pointer dereference true true");
	/* Where the site cannot be restored, only the innermost frame is missing. */
	expect_within(ok("onset record -- ./app filtered-fault 2>log"),
		      "nil pointer dereference false true");
}

/* A call that faults before its site goes unrecorded, and the witness cannot follow children. */
Test(probe_go, breakpoints_see_the_same_functions_in_the_same_run)
{
	const char *figures;

	build_stress("-ldflags=-linkmode=external");
	require("strace -o /dev/null true", "ptrace");
	figures = ok(
		"cc -D_GNU_SOURCE -shared -fPIC $SOURCE/tests/targets/await_witness.c -o await.so;"
		"mkfifo witness; audit watch witness $PWD/app >truth &"
		"WITNESSED=app LD_PRELOAD=$PWD/await.so onset record -q --modules app -- "
		"./app -test.run 'Test[^CF]' >output; wait $!; audit set trace.onset truth");
	cr_expect_geq(strtod(strchr(figures, '(') + 1, NULL), 99, "%s", figures);
}

Test(probe_go, stubs_agree_with_objdump)
{
	require("test $(uname -m) = x86_64", "x86-64");
	build_stress("");
	expect_within(ok("check-stubs app"), " 0 findings");
	expect_within(ok("check-stubs app --system-calls"), " 0 findings");
}

Test(probe_go, inits_take_the_times_that_the_runtime_measures)
{
	build("app", "-ldflags=-s");
	ok("GODEBUG=inittrace=1 onset record -q -e time -- ./app >output 2>log;"
	   "onset explain --json >explained");
	expect_text(ok("awk '$1 == \"init\" && $2 ~ /^example/ { print \"[\\\"\" $2 \"\\\",\" $5 "
		       "\"]\" }' log |"
		       "jq -c --slurpfile all explained '. as [$name, $ms] | $all[0].imports[]"
		       "| select(.name == $name) | [$name, (.ns / 1e6 / $ms - 1 | fabs < 0.15)]' | "
		       "sort"),
		    "[\"example.com/app/busy\",true]\n[\"example.com/app/idle\",true]");
}

Test(probe_go, explain_names_functions_of_a_stripped_program)
{
	require_fault_sampling();
	build("app", "-ldflags=-s");
	ok("onset explain --json -- ./app >explained 2>log");
	expect_text(ok("jq -r '[.causes[] | select(.detail == \"nanosleep\" and .ns > 5e7)][0]"
		       ".function' explained"),
		    "main.step_wait");
	expect_within(ok("jq -c '[.causes[] | select(.state == \"cpu\").function]' explained"),
		      "example.com/app/busy.add");
	expect_within(ok("jq -c '[.files[].path]' explained"), "missing");
}

Test(probe_go, a_dynamic_program_is_prepared_before_explain_s_clock_starts)
{
	build("app", "-ldflags=-linkmode=external");
	expect_text(ok("XDG_CACHE_HOME=$PWD/cache onset record -e time -- ./app 2>&1 >output |"
		       "grep -o 'after .* of one-time preparation' | wc -l; onset show | lacks "
		       "waiting"),
		    "1");
}

Test(probe_go, order_and_link_say_that_go_takes_no_order)
{
	struct outcome linked;

	build("app", "");
	ok("onset record -q -- ./app >output; cp -r $SOURCE/tests/targets/go/app/. .");
	expect_failure(run("onset order"), 1, "whose linker takes no order");
	linked = run("onset link -- " GO " build -o again");
	expect_failure(linked, 0, "Go's linker takes no order");
	expect_same_outcome(run("./again"), run("./app"));
}

Test(probe_go, each_layout_of_the_table_is_read_and_a_damaged_one_refused)
{
	require("test $(uname -m) = x86_64", "x86-64");
	ok("for version in 116 118 120 130; do cc -nostdlib -static -s -DVERSION=$version "
	   "$SOURCE/tests/targets/go_table.S -o go-$version; done");
	for (int version = 116; version <= 120; version += 2)
		expect_within(ok("check-stubs go-%d", version), "3 functions, 2 guards");
	expect_within(run("onset prepare ./go-130 2>&1").out, "Go 1.16 or later");
}
