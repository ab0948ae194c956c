#include "tests/support/harness.h"

SHELL_SUITE(collector_order);

/* 200 functions of about a page. Each argument is a number, whose multiples get called. */
static void build_sparse_program(void)
{
	ok("{ echo '#include <stdlib.h>'; for i in $(seq 200); do "
	   "echo \"void f$i(void) { __asm__(\\\".fill $((i %% 10 ? 4000 : 100)), 1, 0x90\\\"); "
	   "}\"; done;"
	   "echo 'void (*all[])(void) = { 0,'; seq -f f%%g, 200; echo '};';"
	   "echo 'int main(int n, char **a) { while (*++a) "
	   "for (int i = 200 - 200 %% atoi(*a); i; i -= atoi(*a)) all[i](); }'; } >app.c;"
	   "cc -O2 -ffunction-sections -fno-toplevel-reorder -c app.c; cc app.o -o app");
}

#define ONLY_OURS " 2>/dev/null | grep '^f[0-9]' | xargs"

Test(collector_order, shared_functions_come_first_and_weight_decides_between_the_rest)
{
	build_sparse_program();
	ok("onset record -o a ./app 70 100; onset record -o b ./app 90 100;"
	   "onset record -o heavy --weight 3 ./app 90 100");
	expect_text(ok("onset order a" ONLY_OURS), "f140 f70 f200 f100");
	expect_text(ok("onset order a a b" ONLY_OURS), "f200 f100 f140 f70 f180 f90");
	expect_text(ok("onset order a a heavy" ONLY_OURS), "f200 f100 f180 f90 f140 f70");
	expect_text(ok("onset order a a heavy"), ok("onset order b a b a b"));
}

Test(collector_order, lld_follows_the_order_and_the_predicted_pages_come_true)
{
	require_program("ld.lld");
	build_sparse_program();
	ok("onset record ./app 10; onset order -o app.order 2>first;"
	   "cc app.o -o app -fuse-ld=lld -Wl,--symbol-ordering-file=app.order");
	expect_text(ok("nm -n app | awk '{ print $3 }' | grep '^f[0-9]' | head -n 20 | xargs"),
		    ok("seq -f f%%g 200 -10 10 | xargs"));
	ok("grep -E ' 2[1-4] before, 1 after \\(floor 1\\)' first; grep -q 'unlikely to pay' first;"
	   "onset record ./app 10; onset order 2>&1 | grep -E ' [12] before'");
}

Test(collector_order, a_fork_counts_as_part_of_its_parent_s_trace)
{
	const struct outcome outcome = run("onset record -q family forked >/dev/null; "
					   "onset order | grep step_ | xargs");

	expect_text(outcome.out, "step_before step_child step_both step_parent");
	expect_within(outcome.err, "from 1 trace\n");
}

Test(collector_order, it_asks_for_a_module_only_where_that_is_open)
{
	ok("ln -s $TARGETS/calls-linked link; onset record sh -c './link; calls'");
	expect_failure(run("onset order"), 1, "several executables. Pick one with --module");
	expect_failure(run("onset order --module 'calls*'"), 1, "matches several modules");
	expect_failure(run("onset order --module typo"), 1, "/libplugin.so");
	expect_within(ok("onset order --module 'libplug*'"), "step_plugin_constructor");
	ok("for name in calls-linked link ./link $TARGETS/calls; do "
	   "onset order --module $name | grep -x step_a; done");
}

Test(collector_order, the_same_build_at_two_paths_is_one_module)
{
	ok("mkdir x y; cp $TARGETS/calls x; cp $TARGETS/calls y; onset record -o a x/calls;"
	   "onset record -o b y/calls never");
	expect_text(ok("onset order a b | grep step_ | xargs"),
		    "step_constructor step_a step_b step_c step_never");
}

Test(collector_order, without_names_or_calls_it_says_what_to_change)
{
	ok("strip $TARGETS/calls -o app; onset record ./app; echo kept >order");
	expect_failure(run("onset order -o order"), 1, "Record the unstripped binary");
	ok("onset record -e none calls");
	expect_failure(run("onset order -o order"), 1, "no first calls were recorded");
	expect_text(ok("cat order"), "kept");
}
