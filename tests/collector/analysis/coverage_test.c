/* How much of each module is traced, and who says so when that is little. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_coverage);

#define LOW "of its code is traced ("

/* ./app has main and 64 KiB in another function, which has an unwind entry or lacks one. */
static void build(bool has_unwind_entry)
{
	ok("echo 'void big(void) { asm(\".fill 65536, 1, 0x90\"); }' >big.c;"
	   "echo 'void big(void); int main(void) { big(); }' >main.c;"
	   "cc -c -ffunction-sections main.c; cc -c %s big.c; cc main.o big.o -o app",
	   has_unwind_entry ? "" : UNTRACEABLE);
}

Test(collector_coverage, a_module_with_unwind_entries_is_covered_and_nobody_warns)
{
	build(true);
	ok("onset record ./app 2>&1 | lacks warning; onset show >out; grep 'Nothing was lost' out;"
	   "grep -E '64\\.. KiB +99\\..%% .*/app' out; onset order 2>&1 >order | lacks -F '" LOW
	   "'");
	expect_text(query("library(\"app\") | [.covered_bytes > 65536, "
			  ".code_bytes - .covered_bytes < 1024, .low_coverage]"),
		    "[true,true,false]");
}

Test(collector_coverage, code_without_unwind_entries_is_measured_even_without_symbols)
{
	build(false);
	ok("strip app");
	expect_failure(run("onset record -q -o one ./app"), 0, "/app: only 0.1% " LOW);
	ok("onset merge -o trace.onset --temporal-profile-trace-reservoir-size=9 one one");
	expect_text(query("library(\"app\") | [.skipped, .code_bytes > 65536, "
			  ".covered_bytes > 0, .covered_bytes < 200, .low_coverage]"),
		    "[{},true,true,true,true]");
	ok("onset show >out; grep 'low coverage: .*/app: only 0.1%%' out; lacks 'Nothing was lost' "
	   "<out");
}

Test(collector_coverage, each_conclusion_from_the_calls_comes_with_the_warning)
{
	build(false);
	ok("onset record ./app");
	expect_failure(run("onset order"), 0, LOW);
	expect_failure(run("onset link -q -- cc main.o big.o -o again"), 0, LOW);
	expect_failure(run("onset diff trace.onset trace.onset"), 0, LOW);
	ok("onset diff trace.onset trace.onset | lacks 'Both call the same'");
	expect_text(
		ok("onset diff --json trace.onset trace.onset | jq -c '[.low_coverage[].side]'"),
		"[\"base\",\"change\"]");
}

Test(collector_coverage, the_worst_modules_are_named_first)
{
	ok("for n in 1 2 3 4 5; do"
	   "  echo \"void f$n(void) {} asm(\\\".text; .fill ${n}0000, 1, 0x90\\\");\" >lib.c;"
	   "  cc -shared -fPIC lib.c -o lib$n.so;"
	   "done; echo 'int main(void) {}' >main.c; cc main.c -Wl,--no-as-needed ./lib?.so -o app");
	expect_text(ok("onset record -q ./app 2>&1 | grep -oE 'lib.\\.so|. more modules' | paste "
		       "-sd ' '"),
		    "lib5.so lib4.so lib3.so 2 more modules");
}

Test(collector_coverage, an_order_does_not_warn_of_other_modules)
{
	build(true);
	ok("echo 'void f(void) {} asm(\".text; .fill 9999, 1, 0x90\");' | cc -shared -fPIC -xc - "
	   "-o lib.so;"
	   "cc main.o big.o -Wl,--no-as-needed ./lib.so -o app; onset record ./app 2>&1 | grep -F "
	   "'" LOW "';"
	   "onset order 2>&1 >order | lacks -F '" LOW "'");
}

Test(collector_coverage, padding_constants_and_stubs_are_not_code)
{
	ok("{ for n in $(seq 500); do echo \"int f$n(void) { return $n; }\"; done;"
	   "  echo 'const char table[99999] = { 1 }; int main(void) {}'; } >app.c;"
	   "cc -O1 -falign-functions=64 -Wl,-z,noseparate-code app.c -o app;"
	   "onset record ./app 2>&1 | lacks warning");
	expect_text(query("library(\"app\") | .code_bytes - .covered_bytes < 1024"), "true");
}

Test(collector_coverage, what_an_old_trace_did_not_measure_is_null)
{
	ok("cp $SOURCE/tests/data/version-2.onset trace.onset");
	expect_text(query(".modules[0] | [.code_bytes, .covered_bytes, .low_coverage]"),
		    "[null,null,null]");
}
