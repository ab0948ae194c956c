/* `diff` says that something joined or left only where the other trace could have shown it. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_newcomers);

/* Such as "left: a; joined: b; base skipped: c", of programs, libraries and step_ functions. */
static const char *changes(const char *files)
{
	return ok(
		"onset diff --json %s | jq -r '"
		"def names: [.[]? | .name // (.module | sub(\".*/\"; \"step_\"))"
		"  | select(startswith(\"step_\")) | ltrimstr(\"step_\")] | sort | join(\" \");"
		"[\"left: \" + ([.programs_left, .libraries_left, .functions_left] | add | names),"
		" \"joined: \" + ([.programs_joined, .libraries_joined, .functions_joined] | add | "
		"names),"
		" (.uncertain | group_by([.seen_in, .reason_code])[]"
		"  | \"\\(.[0].seen_in) \\(.[0].reason_code): \" + names)]"
		"| map(select(endswith(\": \") | not)) | join(\"; \") | sub(\"^$\"; \"none\")'",
		files);
}

/*
 * Builds NAME/app, which calls step_both, step_NAME and a library's step_shared, and records it
 * to the file NAME.onset. Names of different lengths give different code. `flags` are for the file
 * of step_both.
 */
static void record_build(const char *name, const char *flags)
{
	ok("mkdir %1$s; cd %1$s; echo 'void step_both(void) {}' >both.c; cc -c %2$s both.c;"
	   "echo 'void step_shared(void) {}' >lib.c; cc -shared -fPIC lib.c -o libshared.so;"
	   "echo 'void step_both(void), step_shared(void); void step_%1$s(void) {}"
	   "  int main(void) { step_both(); step_%1$s(); step_shared(); asm(\".fill %3$zu, 1, "
	   "0x90\"); }' >app.c;"
	   "cc -O0 -falign-functions=16 app.c both.o -L. -lshared -Wl,-rpath,$PWD -o app;"
	   "onset record -o ../%1$s.onset ./app",
	   name, flags, strlen(name));
}

Test(collector_newcomers, a_function_that_one_side_skipped_has_neither_joined_nor_left)
{
	record_build("old", "");
	record_build("newer", UNTRACEABLE);
	expect_text(changes("old.onset newer.onset"),
		    "left: old; joined: newer; base skipped: both");
	expect_text(changes("newer.onset old.onset"),
		    "left: newer; joined: old; change skipped: both");
	ok("onset diff old.onset newer.onset >out; lacks step_both <out;"
	   "grep 'Cannot tell for 1 function seen only in the base, since the change skipped' out");
}

Test(collector_newcomers, an_empty_function_does_not_lend_its_name_to_the_next_one)
{
	/* gcc 12 makes this of a function that is only __builtin_unreachable(). */
	ok("echo 'asm(\".globl step_empty; .type step_empty, @function; step_empty: "
	   ".cfi_startproc; .cfi_endproc; .size step_empty, 0\");' >empty.c;"
	   "echo 'void step_real(void) { asm(\".fill 16, 1, 0x90\"); }' >real.c;"
	   "echo 'void step_real(void); int main(void) { step_real(); }' >main.c;"
	   "cc -c -O1 -fcf-protection=none empty.c real.c main.c;"
	   "cc empty.o real.o main.o -o app; nm app | awk '/step_/ { print $1 }' | uniq -d | grep "
	   ".;"
	   "onset record -o shared ./app; cc real.o main.o -o app; onset record ./app");
	expect_text(changes("shared trace.onset"), "none");
	expect_text(
		query("[.processes[].calls[].name | select(startswith(\"step_\"))] | join(\" \")"),
		"step_real");
}

Test(collector_newcomers, the_skipped_functions_survive_a_merge_and_a_new_name_for_the_program)
{
	record_build("old", "");
	record_build("newer", UNTRACEABLE);
	ok("mv newer/app newer/twin; onset record -o twin newer/twin;"
	   "onset merge -o merged --temporal-profile-trace-reservoir-size=9 twin twin");
	expect_text(changes("old.onset merged"),
		    "left: app old; joined: newer twin; base skipped: both");
}

Test(collector_newcomers, a_module_that_was_left_out_has_not_left)
{
	record_build("old", "");
	ok("onset record -o a --modules app old/app; onset record -o b --modules 'libsh*' old/app;"
	   "onset merge -o merged --temporal-profile-trace-reservoir-size=9 a a");
	expect_text(changes("old.onset merged"), "base left_out: libshared.so shared");
	expect_text(changes("b old.onset"), "change left_out: both old");
	ok("onset record -o c --modules '*' old/app");
	expect_text(changes("old.onset c"), "change left_out: ld-linux-x86-64.so.2 libc.so.6");
}

Test(collector_newcomers, a_library_that_the_patterns_would_have_picked_has_left)
{
	ok("onset record -o a --modules 'calls*' --modules 'libplug*' calls-linked;"
	   "onset record -o b --modules 'calls*' --modules 'libplug*' calls");
	expect_text(changes("a b"),
		    "left: calls-linked libplugin.so plugin_constructor; joined: calls");
}

Test(collector_newcomers, the_functions_of_a_module_that_ran_untraced_have_not_left)
{
	record_build("old", "");
	ok("cd old; echo 'const char fips[] = \"FIPS integrity test\";' >>lib.c;"
	   "cc -shared -fPIC lib.c -o libshared.so; onset record -o ../untraced ./app");
	expect_text(changes("old.onset untraced"), "base untraced: shared");
}

Test(collector_newcomers, nor_have_those_of_a_program_that_was_not_probed)
{
	ok("mkdir static; cp $TARGETS/calls-static static/calls;"
	   "onset record -o a calls; deny ptrace onset record -o b static/calls");
	expect_text(changes("a b"), "base unprobed: a b c constructor");
}

Test(collector_newcomers, nor_those_that_a_trace_may_have_lost)
{
	ok("onset record -o whole calls; onset merge -o cut --temporal-profile-max-trace-length=1 "
	   "whole;"
	   "onset record -o never calls never; head -c -1 whole >torn");
	expect_text(changes("whole cut"), "base incomplete: a b c constructor");
	expect_text(changes("never torn"), "base incomplete: never");
	expect_text(changes("never whole"), "left: never");
	ok("mkdir other; cp $TARGETS/calls other/forger; onset record -o a other/forger;"
	   "onset record -o lossy forger nonsense");
	expect_text(changes("a lossy"), "base incomplete: a b c constructor");
}

Test(collector_newcomers, a_stripped_build_matches_its_twin_and_hides_the_names_of_another)
{
	record_build("old", "");
	record_build("newer", "");
	ok("strip old/app newer/app; onset record -o twin old/app; onset record -o other "
	   "newer/app");
	expect_within(ok("onset diff old.onset twin"), "Both call the same functions.");
	expect_text(changes("old.onset other"), "base stripped: both old");
}

Test(collector_newcomers, an_old_trace_does_not_tell_what_it_skipped)
{
	ok("cp $TARGETS/calls-nopie calls; onset record -o new ./calls never; cp "
	   "$SOURCE/tests/data/version-1.onset old");
	expect_text(changes("--program calls old new"), "change old_format: never");
	ok("onset diff --program calls old new | grep step_never");
	expect_text(changes("old old"), "none");
}

Test(collector_newcomers, compiled_probes_see_other_functions_than_armed_ones)
{
	record_build("old", "");
	ok("cd old; cc -finstrument-functions app.c both.o $BUILD/libonset.a -L. -lshared "
	   "-Wl,-rpath,$PWD -o app;"
	   "onset record -o ../compiled ./app");
	expect_text(changes("old.onset compiled"), "base other_probes: both");
}

Test(collector_newcomers, programs_join_and_leave_even_without_calls)
{
	ok("onset record -e none -o a bash -c 'calls; :'; onset record -e none -o b bash -c "
	   "'calls-static; :'");
	expect_text(changes("a b"), "left: calls; joined: calls-static");
	ok("onset diff a b | grep -A1 '1 program joined start-up' | grep '/calls-static$'");
	ok("head -c -1 b >torn");
	expect_text(changes("a torn"), "joined: calls-static; base incomplete: calls");
}
