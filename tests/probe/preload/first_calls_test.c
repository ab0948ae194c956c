#include "tests/support/harness.h"

SHELL_SUITE(probe_first_calls);

#define COMPILE_CALLS "-O2 $SOURCE/tests/targets/calls.c -o app"

static void expect_steps(const char *command, const char *steps)
{
	record_unharmed(command);
	expect_text(query(".processes[0] | steps"), steps);
}

Test(probe_first_calls, each_function_appears_once_in_order_with_or_without_pie)
{
	expect_steps("calls", "constructor a b c");
	expect_steps("calls-nopie", "constructor a b c");
	expect_text(query(".processes[0] | [.start_ns, .calls[].time_ns, .end_ns] | . == sort"),
		    "true");
	expect_text(
		query(".processes[0].calls[] | select(.name == \"main\").address"),
		ok("echo $((0x$(nm $TARGETS/calls-nopie | awk '$3 == \"main\" { print $1 }')))"));
}

Test(probe_first_calls, any_linker_and_layout_will_do)
{
	static const char *const flags[] = {
		"-fuse-ld=lld",
		"-fuse-ld=lld -no-pie",
		"-Wl,-z,noseparate-code",
		"-Wl,-z,max-page-size=0x200000",
		"-Wl,--hash-style=sysv,--build-id=none",
		"-fcf-protection=full",
		"-fcf-protection=full -fpatchable-function-entry=5",
		"-fcf-protection=full -fpatchable-function-entry=7,2 -no-pie",
		"-fno-asynchronous-unwind-tables",
		"-fno-asynchronous-unwind-tables -Os -no-pie",
		"-pg -mfentry -no-pie",
		"-O0"
	};

	for (size_t index = 0; index < sizeof(flags) / sizeof(*flags); index++) {
		ok("cc " COMPILE_CALLS " %s", flags[index]);
		expect_steps("./app", "constructor a b c");
	}
}

Test(probe_first_calls, no_function_is_skipped_for_where_it_starts)
{
	ok("cc -O0 -falign-functions=1 -pthread $SOURCE/tests/targets/threads.c -o app;"
	   "nm app | grep -E '[37bf][c-f] t step_'");
	record_unharmed("./app heat");
	record_unharmed("./app interrupted");
	expect_text(query(".processes[0] | steps | split(\" \") | length"), "256");
}

Test(probe_first_calls, code_beside_a_label_needs_an_unwind_entry)
{
	ok("cc " COMPILE_CALLS " -fno-reorder-functions " UNTRACEABLE);
	record_as_plain("./app");
	expect_text(query(".processes[0] | steps"), "");
}

Test(probe_first_calls, a_library_s_constructor_comes_before_the_program_s)
{
	expect_steps("calls-linked", "plugin_constructor constructor a b c");
}

Test(probe_first_calls, dlopen_arms_before_the_constructors_and_keeps_the_caller_s_runpath)
{
	expect_steps("loader opens libplugin.so", "plugin_constructor opened plugin_work");
	expect_steps("loader isolated libplugin.so", "plugin_constructor opened plugin_work");
}

Test(probe_first_calls, a_library_in_the_place_of_a_closed_one_is_told_apart)
{
	record_unharmed("loader opens libplugin.so libplugin2.so libplugin.so");
	expect_text(query("[.processes[0].calls[] | select(.name == \"step_plugin_work\").module | "
			  "sub(\".*/\"; \"\")]"),
		    "[\"libplugin.so\",\"libplugin2.so\"]");
}

Test(probe_first_calls, one_that_is_prepared_again_meanwhile_repeats_no_call)
{
	ok("echo '#include <stdlib.h>\nint plugin_answer(void) { return system(\"rm "
	   "$XDG_CACHE_HOME/onset/*.armed\"); }' |"
	   "cc -shared -fPIC -xc - -o clear.so;"
	   "XDG_CACHE_HOME=$PWD/cache onset record loader opens libplugin.so ./clear.so "
	   "libplugin.so");
	expect_text(query(".processes[0] | steps"), "plugin_constructor opened plugin_work");
}

Test(probe_first_calls, dlclose_gives_back_the_stubs)
{
	expect_steps("loader repeated libplugin.so", "plugin_constructor opened plugin_work");
}

Test(probe_first_calls, dlclose_and_another_thread_s_mprotect_do_not_collide)
{
	ok("echo 'void big(void) { __asm__(\".fill 3000000, 1, 0x90\"); } void last(void) {}' | "
	   "cc -shared -fPIC -xc - -o big.so");
	record_unharmed("loader contested ./big.so");
}

Test(probe_first_calls, dlopen_after_a_huge_reservation_is_still_armed)
{
	expect_steps("loader reserved libplugin.so", "plugin_constructor opened plugin_work");
}

Test(probe_first_calls, only_safe_entries_are_armed_and_stubs_disturb_no_register)
{
	static const char *const builds[] = { "entries", "entries-nopie" };

	for (int index = 0; index < 2; index++) {
		ok("%s", builds[index]);
		expect_steps(builds[index],
			     "tiny_padded after_packed sneaks_in switch loops_to_start "
			     "takes_side_door reads_code across_lines at_line_end hands_over "
			     "takes_over");
		expect_text(query(".modules[0].skipped | del(.no_unwind_entry)"),
			    "{\"cold_part\":1,\"branched_into\":7,\"too_small\":1}");
	}
}

Test(probe_first_calls, threads_that_enter_together_record_each_function_once)
{
	record_unharmed("threads race");
	expect_text(query(".processes[0] | steps | split(\" \") | [length, . == unique]"),
		    "[256,true]");
}

Test(probe_first_calls, functions_are_restored_under_the_threads_that_run_them)
{
	record_unharmed("threads heat");
	expect_text(query(".processes[0] | steps | split(\" \") | length"), "256");
}

Test(probe_first_calls, forking_while_threads_make_first_calls_mixes_nothing)
{
	record_unharmed("threads race forking");
	expect_text(
		query("[(.processes | length), (.processes[0] | steps | split(\" \") | length), "
		      "([.processes[1:][] | steps] - [\"\", \"13333\"]), .lost_events]"),
		"[21,256,[],0]");
}

Test(probe_first_calls, a_signal_handler_on_a_small_stack_can_make_one)
{
	ok("threads small_stack");
	expect_steps("threads small_stack", "handler");
}

Test(probe_first_calls, handlers_that_interrupt_the_probe_lose_nothing)
{
	record_unharmed("threads interrupted");
	expect_text(query(".processes[0] | steps | split(\" \") | length"), "256");
}

Test(probe_first_calls, exceptions_backtraces_and_longjmp_work)
{
	expect_steps("threads jump", "jumper landed");
	record_unharmed("exceptions");
	expect_within(query("[.processes[0].calls[].name]"), "\"_ZN6shapes4failEi\"");
	expect_within(ok("onset show --calls"), "shapes::fail(int)");
}

Test(probe_first_calls, no_jump_covers_a_landing_pad)
{
	ok("g++ -O2 -s -no-pie $SOURCE/tests/targets/landing_pad.cc -o pad");
	record_unharmed("./pad");
	/* The C++ library's own handler for what nobody catches has such a part too. */
	expect_text(ok("ulimit -c 0; onset record -q -- ./pad uncaught 2>/dev/null || echo $?"),
		    "134");
}

Test(probe_first_calls, a_rust_program_panics_as_usual_and_is_demangled)
{
	require("rustc --version", "rustc");
	ok("rustc -O $SOURCE/tests/targets/panics.rs");
	record_unharmed("./panics");
	expect_within(ok("onset show --calls"), "panics::risky");
}

Test(probe_first_calls, modules_picks_what_is_armed_and_can_pick_the_c_library)
{
	ok("onset record --modules 'libplugin*' calls-linked");
	expect_text(query(".processes[0] | steps"), "plugin_constructor");
	expect_text(ok("onset record --modules libc.so.6 --modules $TARGETS/calls calls"), "done");
	expect_text(query("[.processes[0].calls[].name | select(. == \"main\" or . == \"puts\")]"),
		    "[\"main\",\"puts\"]");
	expect_text(ok("onset record --modules '*' sh -c 'echo a | cat'"), "a");
	ok("onset record --modules '*' threads interrupted");
	expect_failure(run("onset record --modules typo calls"), 0, "typo matched no module");
}

Test(probe_first_calls, a_module_that_cannot_be_armed_runs_and_is_reported)
{
	ok("cc -O2 -shared -fno-pic -mcmodel=large -Wl,-z,notext $SOURCE/tests/targets/plugin.c "
	   "-o textrel.so; echo 'void FIPS_text_start(void) {}' | "
	   "cc -shared -fPIC -xc - $SOURCE/tests/targets/plugin.c -o fips.so");
	expect_steps("loader opens ./textrel.so ./fips.so", "opened");
	expect_within(ok("cat stderr"), "2 modules ran untraced");
	expect_within(ok("onset show"), "textrel.so: it has text relocations");
	expect_within(query("library(\"fips.so\").untraced_reason"), "checksums its own code");
}

Test(probe_first_calls, code_that_is_writable_or_checks_itself_without_symbols_is_left_alone)
{
	ok("plugin() { cc -shared -fPIC -xc - $SOURCE/tests/targets/plugin.c \"$@\"; };"
	   "echo '__asm__(\".section .mine, \\\"awx\\\"; ret; .text\");' | plugin -o writable.so;"
	   "echo 'const char failure[] = \"FIPS integrity test failed\";' | plugin -s -o fips.so");
	expect_steps("loader opens ./writable.so ./fips.so", "opened");
	expect_within(query("library(\"writable.so\").untraced_reason"), "writable");
	expect_within(query("library(\"fips.so\").untraced_reason"), "checksums its own code");
}

Test(probe_first_calls, a_resolver_that_runs_before_the_probe_is_counted_as_skipped)
{
	ok("echo 'static int chosen(void) { return 0; } static void *pick(void) { return chosen; }"
	   "int f(void) __attribute__((ifunc(\"pick\"))); int main(void) { return f(); }' | "
	   "cc -xc - -o app");
	record_unharmed("./app");
	expect_text(query("library(\"app\").skipped.ifunc_resolver"), "1");
}

Test(probe_first_calls, a_library_that_starts_before_the_probe_is_noted)
{
	ok("cc -shared -fPIC -Wl,-z,initfirst $SOURCE/tests/targets/plugin.c -o first.so;"
	   "cc " COMPILE_CALLS " -Wl,--no-as-needed ./first.so");
	expect_steps("./app", "constructor a b c");
	expect_within(query(".processes[0].notes[0].text"), "another library starts first");
}

Test(probe_first_calls, calls_are_ordered_by_their_times_and_not_by_the_ring)
{
	ok("onset record forger overtaken");
	expect_text(query("[.lost_events, (.processes[0] | steps)]"), "[0,\"first second\"]");
}

Test(probe_first_calls, a_target_built_with_asan_runs)
{
	require("cc -fsanitize=address " COMPILE_CALLS " && ./app", "AddressSanitizer");
	expect_steps("./app", "constructor a b c");
	record_unharmed("env ASAN_OPTIONS=detect_leaks=0 ./app exec calls");
	expect_text(query("images(\"calls\") | steps"), "constructor a b c");
}
