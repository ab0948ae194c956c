#include "tests/support/harness.h"
#include "tests/support/programs.h"

SHELL_SUITE(collector_order);

#define ONLY_TRACED " 2>/dev/null | sed '/^# In no trace/q' | grep '^f[0-9]' | xargs"

Test(collector_order, shared_functions_come_first_and_weight_decides_between_the_rest)
{
	build_sparse_program();
	ok("onset record -o a ./app 100 70; onset record -o b ./app 100 90;"
	   "onset record -o heavy --weight 3 ./app 100 90");
	expect_text(ok("onset order a" ONLY_TRACED), "f200 f100 f140 f70");
	expect_text(ok("onset order a a b" ONLY_TRACED), "f200 f100 f140 f70 f180 f90");
	expect_text(ok("onset order a a heavy" ONLY_TRACED), "f200 f100 f180 f90 f140 f70");
	ok("onset merge -q -o weighted --weighted-input=10,b a");
	expect_text(ok("onset order weighted"), ok("onset order b b b b b a b b b b b"));
}

Test(collector_order, the_kernel_and_the_read_ahead_can_be_named)
{
	build_sparse_program();
	ok("onset record ./app 10");
	for (const char *const *command = (const char *[]){ "order -o order", "link", NULL };
	     *command; command++) {
		const char *rest = **command == 'l' ? "-- cc app.o -o out" : "";
		const char *old =
			run("onset %s --kernel 6.1.0-59-amd64 --read-ahead 64 %s", *command, rest)
				.err;

		expect_within(old, "on Linux before 6.17");
		expect_within(old, "at 64 KiB of read-ahead");
		expect_within(run("onset %s --kernel 7.0 %s", *command, rest).err,
			      "on Linux 6.17 and later");
		expect_failure(run("onset %s --kernel bookworm %s", *command, rest),
			       *rest ? 125 : 2, "such as 6.1");
	}
	expect_text(ok("onset order --kernel any"), ok("onset order"));
}

Test(collector_order, a_late_call_counts_for_less_than_an_early_one)
{
	build_sparse_program();
	ok("onset record -o soon --weight 2 ./app 100 70; onset record -o other --weight 3 ./app "
	   "100 "
	   "90; onset record -o late --weight 3 ./app 100 pause 90");
	expect_text(ok("onset order soon other" ONLY_TRACED), "f200 f100 f180 f90 f140 f70");
	expect_text(ok("onset order soon late" ONLY_TRACED), "f200 f100 f140 f70 f180 f90");
}

Test(collector_order, lld_follows_the_order_and_the_predicted_pages_come_true)
{
	require_program("ld.lld");
	build_sparse_program();
	ok("onset record ./app 10; onset order -o app.order 2>first;"
	   "cc app.o -o app -fuse-ld=lld -Wl,--symbol-ordering-file=app.order,--fatal-warnings");
	expect_every_tenth_together("app");
	ok("grep -E 'pages: +2[1-4] before, 1 after \\(floor 1\\)' first;"
	   "grep -q 'unlikely to pay' first;"
	   "onset record ./app 10; onset order 2>&1 | grep -E 'pages: +[12] before'");
}

Test(collector_order, gold_and_gnu_ld_follow_their_files_with_any_map_or_none)
{
	require("command -v ld.gold && command -v ld.lld", "gold and lld");
	build_sparse_program();
	ok("cc app.o -o other -fuse-ld=lld -Wl,-Map=other.map; cc app.o -o app -Wl,-Map=app.map;"
	   "onset record ./app 10");
	for (const char *const *map =
		     (const char *[]){ "", "--link-map app.map", "--link-map other.map", NULL };
	     *map; map++) {
		ok("onset order --linker gold %1$s -o gold.order;"
		   "cc app.o -o gold -fuse-ld=gold -Wl,--section-ordering-file=gold.order; ./gold "
		   "7;"
		   "onset record --append ./app 10;"
		   "onset order --linker bfd %1$s --num-test-traces 1 -o bfd.order;"
		   "cc app.o -o bfd -fuse-ld=bfd -Wl,--script=bfd.order; ./bfd 7",
		   *map);
		expect_every_tenth_together("gold");
		expect_every_tenth_together("bfd");
	}
	expect_within(run("onset order --linker gold").err, "section names are guessed");
	expect_within(run("onset order --link-map other.map").err, "only its section names");
	expect_failure(run("onset order --linker mold"), 2, "mold has no option");
	expect_failure(run("onset order --link-map app.c"), 1, "app.c: not a link map");
	expect_failure(run("onset order --link-map none"), 1, "none: cannot read");
}

Test(collector_order, a_link_map_gives_the_names_that_cannot_be_guessed)
{
	ok("echo '__attribute__((section(\".text.odd\"))) int step(void) { return 0; }"
	   "int (*volatile to)(void) = step; int main(void) { return to(); }' >app.c;"
	   "cc -O0 -ffunction-sections app.c -o app -Wl,-Map=map; onset record ./app");
	expect_within(ok("onset order --linker gold --link-map map"), "\n.text.main\n.text.odd");
	expect_within(ok("onset order --linker bfd --link-map map"), "crt1.o(.text)\n");
	expect_text(ok("sed 's/$/ \\r/' map >pasted; onset order --linker bfd --link-map pasted"),
		    ok("onset order --linker bfd --link-map map"));
}

/* `never` lies far behind its callee. `bare` has no unwind entry. */
static void build_branching_program(const char *flags)
{
	ok("{ echo '#define F __attribute__((noipa)) void';"
	   "echo '#define BODY __asm__ volatile(\".fill 20, 1, 0x90\")';"
	   "filler() { seq -f \"F $1%%g(void) { BODY; }\" 20; }; filler d;"
	   "echo 'F callee_of_never(void) { BODY; }'; filler e;"
	   "echo 'F never(void) { callee_of_never(); }'; filler a;"
	   "echo 'F callee(void) { BODY; }'; filler b;"
	   "echo 'F in_table(void) { BODY; }'; filler c;"
	   "echo 'void bare(void); static void (*volatile table[])(void) = { in_table, in_table };"
	   "F sibling(void) { BODY; } F first(int n) { bare(); if (n > 5) callee(); "
	   "if (n > 6) table[n & 1](); BODY; } F second(void) { BODY; }"
	   "int main(int n) { first(n); second(); return 0; }'; } >app.c;"
	   "echo 'void bare(void) {}' >bare.c; flags='-O1 -falign-functions=16 -ffunction-sections "
	   "%s';"
	   "cc $flags -fno-function-sections " UNTRACEABLE " -c bare.c;"
	   "cc $flags -fno-toplevel-reorder app.c bare.o -o app; onset record ./app",
	   flags);
}

Test(collector_order, what_no_trace_saw_is_placed_by_what_leads_to_it)
{
	for (const char *const *flags = (const char *[]){ "-fPIE -pie", "-fno-pie -no-pie",
							  "-fPIC -fno-plt -Wl,--no-relax",
							  "-Wl,-z,pack-relative-relocs", NULL };
	     *flags; flags++) {
		build_branching_program(*flags);
		expect_text(ok("onset order | grep -xE '[a-z_]{4,}|#.*' | grep -v -e tm_cl -e ^_ "
			       "-e ^frame | xargs"),
			    "main first bare second # In no trace never callee_of_never callee "
			    "in_table sibling");
		ok("onset order | sed '/^#/q' | grep -x frame_dummy");
	}
}

Test(collector_order, calls_through_the_plt_of_a_library_are_followed)
{
	ok("{ echo 'void callee(void) {}'; seq -f 'void unused%%g(void) {}' 30;"
	   "echo 'void rare(void) { callee(); } void entry(int n) { if (n > 5) rare(); }'; } "
	   ">lib.c;"
	   "echo 'void entry(int); int main(int n) { entry(n); }' >app.c;"
	   "cc -fPIC -shared -ffunction-sections lib.c -o libx.so; cc app.c ./libx.so -o app;"
	   "onset record ./app");
	expect_text(
		ok("onset order --module libx.so | grep -xE 'entry|rare|callee|unused9' | xargs"),
		"entry unused9 rare callee");
	expect_failure(run("onset order --against libx.so"), 1, "traces with --module");
}

Test(collector_order, it_works_without_the_binary_and_says_what_is_lost)
{
	build_sparse_program();
	ok("onset record ./app 10");
	for (const char *const *change =
		     (const char *[]){ "strip app", "cp /bin/true app", "echo text >app", "rm app",
				       "mkfifo app", NULL };
	     *change; change++) {
		const struct outcome outcome =
			run("%s; onset order | grep -v main | xargs", *change);

		expect_text(outcome.out, "_start " EVERY_TENTH);
		expect_within(outcome.err, "is gone, changed or stripped");
		expect_within(outcome.err, " 1 after (floor 1)");
	}
}

Test(collector_order, a_stripped_binary_is_ordered_through_its_twin)
{
	build_sparse_program();
	ok("strip app -o stripped; objcopy --only-keep-debug app app.debug; onset record "
	   "./stripped 10;"
	   "cc -O1 app.c -o rebuilt");
	expect_text(ok("onset order --against app" ONLY_TRACED), EVERY_TENTH);
	expect_text(ok("onset order --against app.debug" ONLY_TRACED), EVERY_TENTH);
	expect_within(run("onset order --against app.debug").err, "unlikely to pay");
	expect_within(run("onset order --against app").err,
		      "22 of 22 called functions in app: 22 by");
	expect_failure(run("onset order --against rebuilt"), 1, "only the same build can supply");
	expect_failure(run("onset order --against stripped"), 1, "no called function has a symbol");
	expect_failure(run("onset order --against app.o"), 1, "app.o: not a 64-bit ELF executable");
	expect_failure(run("head -c -100 app >cut; onset order --against cut"), 1,
		       "cut: the file is cut short");
	expect_failure(run("onset order --against none"), 1, "none: cannot read");
}

Test(collector_order, another_build_is_matched_through_aliases_and_changed_suffixes)
{
	struct outcome outcome;

	ok("build() { app=$1; shift; { echo '#define F(id, name) static void id(void) "
	   "__asm__(name);"
	   "static void id(void) {}'; calls=; for name; do calls=\"$calls f$((++n))();\"; "
	   "echo \"F(f$n, \\\"$name\\\")\"; done; echo \"int main(void) { $calls }\"; } >$app.c;"
	   "cc -falign-functions=16 -ffunction-sections $app.c -o $app; };"
	   "build old a.llvm.12 b.__uniq.34.llvm.5 c _ZN3app1d17h0123456789abcdefE "
	   "_RNvCs1a2B3c_3app1e _Z4gonev g.part.0 _Z5aliasv;"
	   "build new g.part.7 g.isra.0 _RNvCs9z8Y7xx_3app1e _ZN3app1d17hfedcba9876543210E "
	   "c.llvm.9 "
	   "b.__uniq.56 a real;"
	   "objcopy --add-symbol _Z5aliasv=.text:$((0x$(nm new | awk '/ real$/ { print $1 }') - "
	   "0x$(objdump -h new | awk '$2 == \".text\" { print $4 }'))),local,function new;"
	   "onset record ./old");
	outcome = run("onset order --against new | sed -n '/^#/q; /^main$/,$p' | xargs");
	expect_text(outcome.out, "main a b.__uniq.56 c.llvm.9 _ZN3app1d17hfedcba9876543210E "
				 "_RNvCs9z8Y7xx_3app1e g.part.7 real");
	expect_within(outcome.err,
		      "9 of 10 called functions in new: 0 by address, 3 by name, 6 with");
	expect_within(outcome.err, "not found: gone()\n");
}

Test(collector_order, traces_of_an_older_build_count_by_name)
{
	build_sparse_program();
	ok("onset record -o old ./app 70; cc -O1 -falign-functions=16 -ffunction-sections app.c -o "
	   "app;"
	   "onset record -o new --weight 2 ./app 90");
	expect_text(ok("onset order old new" ONLY_TRACED), "f180 f90 f140 f70");
	expect_text(ok("rm app; onset order old new" ONLY_TRACED), "f180 f90 f140 f70");
}

Test(collector_order, it_says_when_there_are_no_function_sections)
{
	require_program("ld.lld");
	build_sparse_program();
	ok("cc -O2 -fno-toplevel-reorder -c app.c -o whole.o");
	for (const char *const *linker = (const char *[]){ "bfd", "lld", NULL }; *linker;
	     linker++) {
		ok("cc -fuse-ld=%1$s whole.o -o whole -Wl,-Map=map; onset record -o a ./whole 10;"
		   "cc -fuse-ld=%1$s app.o -o app -Wl,-Map=app.map; onset record -o b ./app 10;"
		   "{ onset order b; onset order b --link-map app.map; } 2>&1 | lacks 'cannot "
		   "work'",
		   *linker);
		expect_within(run("onset order a").err, "compile with -ffunction-sections");
		expect_within(run("onset order a --link-map map").err, "cannot work for them");
	}
}

Test(collector_order, so_it_does_for_clang_with_a_vendor_s_lld)
{
	require("command -v clang && command -v ld.lld", "clang and lld");
	build_sparse_program();
	ok("clang -O2 -fuse-ld=lld app.c -o whole; onset record -o a ./whole 10;"
	   "clang -O2 -fuse-ld=lld -ffunction-sections app.c -o app; onset record -o b ./app 10;"
	   "onset order b 2>&1 | lacks 'cannot work'");
	expect_within(run("onset order a").err, "compile with -ffunction-sections");
}

Test(collector_order, withheld_traces_are_scored_and_not_learnt_from)
{
	struct outcome outcome;

	build_sparse_program();
	ok("onset record sh -c './app 70; ./app 70; ./app 70; ./app 10'");
	outcome = run("onset order --module app --num-test-traces=1 --read-ahead 4 | tee order");
	expect_text(ok("cat order" ONLY_TRACED), "f140 f70");
	expect_within(outcome.out, "# Total area under the page fault curve: ");
	expect_within(outcome.err, "from 3 traces");
	expect_within(outcome.err, "a mean withheld start-up");
	expect_within(outcome.err, "at 4 KiB of read-ahead");
	expect_failure(run("onset order --module app --num-test-traces=4"), 1, "which is 4");
}

Test(collector_order, the_run_lines_of_llvm_s_own_tests_pass)
{
	require_llvm_tests();
	require("ls /usr/lib/llvm-*/bin/FileCheck", "FileCheck");
	expect_text(ok("PATH=$PATH:$(dirname $(ls /usr/lib/llvm-*/bin/FileCheck | tail -n 1));"
		       "for file in " LLVM_TESTS "/show-order*.proftext; do "
		       "eval \"$(some sed -n 's/^# RUN: //p' \"$file\" | "
		       "sed 's/llvm-profdata/onset/; s/%%s/\"$file\"/g')\"; echo ran; done | uniq"),
		    "ran");
}

Test(collector_order, an_llvm_profile_orders_alone_and_better_with_the_binary)
{
	struct outcome outcome;

	build_sparse_program();
	ok("printf '%%s\\n' :ir :temporal_prof_traces 2 2 1 'main,app.c;f30,f20' 1 main,app.c:f10 "
	   ">p; printf '%%s\\n0\\n1\\n1\\n\\n' main 'app.c;f30' f20 app.c:f10 >>p");
	outcome = run("onset order p | sort | xargs");
	expect_text(outcome.out, "f10 f20 f30 main");
	expect_within(outcome.err, "LLVM's profiles have no sizes");
	outcome = run("onset order p --against app");
	expect_within(outcome.out, "f30\nf20\n");
	expect_within(outcome.err, "4 of 4 called functions");
	expect_within(outcome.err, "4 KiB pages:");
}

Test(collector_order, a_fork_counts_as_part_of_its_parent_s_trace)
{
	const struct outcome outcome = run("onset record -q family forked >/dev/null; "
					   "onset order | sed '/^#/q' | grep step_ | xargs");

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

Test(collector_order, an_empty_function_does_not_stand_for_the_one_at_its_address)
{
	ok("printf '%%s\\n' .text '.type a_empty, @function' a_empty: '.size a_empty, 0' "
	   "'.globl real' '.type real, @function' real: .cfi_startproc '.fill 9, 1, 0x90' ret "
	   ".cfi_endproc '.size real, 10' >real.s;"
	   "echo 'void real(void); int main(void) { real(); }' >app.c;"
	   "cc app.c real.s -Wl,-z,noexecstack -o app; onset record ./app");
	expect_text(ok("onset order | sed '/^#/q' | grep -xE 'a_empty|real'"), "real");
}

Test(collector_order, what_the_probe_left_unarmed_is_placed_with_or_without_the_cache)
{
	const char *order;

	/* Only decoding `sneak` shows that `entered` has a second entry. */
	ok("printf '%%s\\n' .text '.globl entered' '.type entered, @function' entered: "
	   ".cfi_startproc nop 1: '.fill 9, 1, 0x90' ret .cfi_endproc "
	   "sneak: .cfi_startproc 'jmp 1b' .cfi_endproc >entered.s;"
	   "echo 'void entered(void); int main(void) { entered(); }' >app.c;"
	   "cc app.c entered.s -Wl,-z,noexecstack -o app; onset record ./app");
	expect_text(query("[.processes[].calls[].name] | index(\"entered\")"), "null");
	order = ok("onset order");
	expect_text(ok("onset order | sed '/^#/q' | grep -x entered"), "entered");
	expect_text(ok("XDG_CACHE_HOME=$PWD/empty onset order"), order);
	expect_text(ok("find empty -type f"), "");
}

Test(collector_order, a_resolver_is_needed_and_a_cold_part_is_not)
{
	ok("{ echo '#include <stdlib.h>'; echo 'static void chosen(void) {}"
	   "static void *pick(void) { return chosen; }"
	   "static void unused(void) __attribute__((ifunc(\"pick\"))); void (*keep)(void) = "
	   "unused;';"
	   "seq -f '__attribute__((noipa)) void f%%g(int n) { if (n > 5) abort(); }' 40;"
	   "echo 'int main(int n) {'; seq -f 'f%%g(n);' 40; echo '}'; } >app.c;"
	   "cc -O2 -ffunction-sections app.c -o app; onset record ./app");
	require("nm app | grep f40.cold", "a compiler that splits functions");
	expect_text(ok("onset order | sed '/^#/q' | grep -cE '^(pick|unused)$'"), "1");
	ok("onset order | sed '/^#/q' | lacks cold");
}

Test(collector_order, it_says_when_one_read_ahead_holds_all_the_code)
{
	ok("echo 'void big(void) { __asm__(\".fill 3 << 20, 1, 0x90\"); } int main(void) {}' "
	   ">app.c;"
	   "cc -ffunction-sections app.c -o app; onset record ./app");
	expect_within(run("onset order --read-ahead 4096").err, "only on disks that read less");
	ok("onset order --read-ahead 512 2>&1 | lacks 'to pay'");
}

Test(collector_order, the_output_never_replaces_an_input)
{
	build_sparse_program();
	ok("cc app.o -o app -Wl,-Map=map; cp app twin; onset record ./app 10; cp trace.onset a;"
	   "cp a b.onset; cksum trace.onset a b.onset app twin map >sums");
	for (const char *const *words =
		     (const char *[]){ "-o trace.onset", "a -o ./a", "-o b.onset a", "-o app",
				       "--against twin -o twin", "--link-map map -o map", NULL };
	     *words; words++)
		expect_failure(run("onset order %s", *words), 1, "would overwrite");
	ok("cksum trace.onset a b.onset app twin map | cmp - sums");
}

Test(collector_order, an_order_that_cannot_be_written_is_not_summarised)
{
	const struct outcome outcome = run("onset record -q calls; onset order >/dev/full");

	expect_failure(outcome, 1, "standard output: cannot write: No space left");
	cr_expect(!strstr(outcome.err, "ordered"), "%s", outcome.err);
}
