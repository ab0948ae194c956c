/* Processes that the probe cannot enter or arm run unharmed, and the trace says why. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_unprobed);

/* As the command itself, after an exec, and after a spawn. */
static void expect_unprobed(const char *program, const char *reason)
{
	static const char *const launchers[] = { "", "calls exec", "family spawned" };

	for (size_t index = 0; index < sizeof(launchers) / sizeof(*launchers); index++) {
		(index ? record_unharmed
		       : record_unarmed)(ok("echo %s %s", launchers[index], program));
		expect_within(query(".processes[-1].unprobed_reason"), reason);
		expect_text(query("[(.processes | length), (.processes[-1] | .probed, .end, "
				  ".call_count, .argv[0])]"),
			    ok("echo '[%d,false,\"exit\",null,\"%s\"]'", index ? 2 : 1, program));
	}
}

/* From here on, as under Yama's higher scopes. */
static void refuse_ptrace(void)
{
	setenv("PATH",
	       ok("mkdir bin; printf '#!/bin/sh\\nexec deny ptrace %%s \"$@\"' "
		  "\"$(command -v onset)\" >bin/onset; chmod +x bin/onset; echo $PWD/bin:$PATH"),
	       true);
}

Test(probe_unprobed, a_static_program_where_ptrace_is_refused)
{
	refuse_ptrace();
	expect_unprobed("calls-static", "may not use ptrace");
}

Test(probe_unprobed, the_dynamic_child_of_a_static_program_is_probed_again)
{
	refuse_ptrace();
	record_unharmed("calls-static exec calls");
	expect_text(query("outlines"),
		    "exec calls-static exec\nexec calls exit 0: constructor a b c");
}

Test(probe_unprobed, a_32_bit_program)
{
	require("cc -m32 -nostdlib -static $SOURCE/tests/targets/exit32.S -o app && "
		"{ ./app; test $? = 9; }",
		"a kernel that runs 32-bit programs");
	expect_unprobed("./app", "32-bit");
}

Test(probe_unprobed, a_program_with_musl_where_ptrace_is_refused)
{
	require("musl-gcc $SOURCE/tests/targets/calls.c -o app", "musl-gcc");
	refuse_ptrace();
	expect_unprobed("./app", "may not use ptrace");
	/* A static parent passes the probe on unseen, so it does get loaded under musl. */
	record_unharmed("calls-static exec ./app exec calls");
}

Test(probe_unprobed, a_program_whose_library_is_missing)
{
	ok("cp $TARGETS/calls-linked app");
	expect_unprobed("./app", "before the probe started");
}

Test(probe_unprobed, a_setuid_or_setgid_program)
{
	require_root();
	ok("cp $TARGETS/calls app; chown 65534 app; chmod u+s app");
	expect_unprobed("./app", "setuid");
	ok("chown 0:65534 app; chmod u-s,g+s app");
	expect_unprobed("./app", "setgid");
}

Test(probe_unprobed, a_process_that_dropped_its_uid)
{
	require_root();
	ok("cp $TARGETS/calls app");
	record_unharmed("family dropped_uid ./app");
	expect_text(query("[.processes[] | [program, .probed, .exit_code]]"),
		    "[[\"family\",true,null],[\"family\",false,5],[\"app\",false,0]]");
	expect_text(query("[.processes[1:][].unprobed_reason | test(\"uid\")]"), "[true,true]");
}

Test(probe_unprobed, a_program_that_cannot_read_the_probe_gets_no_complaint_from_the_loader)
{
	require_root();
	ok("mkdir -m 700 closed; cp $BUILD/onset $BUILD/libonset-*.so closed; cp $TARGETS/calls "
	   "app");
	setenv("PATH", ok("echo $PWD/closed:$PATH"), 1);
	record_unharmed("family dropped_uid ./app");
	expect_within(query("images(\"app\").unprobed_reason"), "cannot read the probe");
}

Test(probe_unprobed, a_process_that_locks_all_its_memory)
{
	const char *without_privilege =
		ok("[ $(id -u) != 0 ] || echo setpriv --bounding-set -ipc_lock");

	require("ulimit -l 8192", "a limit on locked memory of 8 MiB");
	ok("ulimit -l 8192; onset record %s awkward locks_memory", without_privilege);
	expect_within(query("images(\"awkward\") | [steps, .notes[0].text]"),
		      "[\"before\",\"its ring made way");
}

Test(probe_unprobed, ldd_does_not_list_the_probe)
{
	expect_text(ok("onset record ldd $TARGETS/calls | cut -d' ' -f1"),
		    ok("ldd $TARGETS/calls | cut -d' ' -f1"));
}

Test(probe_unprobed, a_process_with_a_seccomp_filter_that_kills)
{
	record_unharmed("awkward sandboxed calls");
	expect_text(query(".processes[0] | steps"), "after");
	expect_within(query(".processes[0].notes[0].text"), "later children are not probed");
	expect_within(query("images(\"calls\").unprobed_reason"), "seccomp");
	require("awkward strict", "strict seccomp, which a filter on the tests rules out");
	record_unharmed("awkward strict");
	expect_within(query(".processes[0].notes[0].text"), "gave up the clock");
}

Test(probe_unprobed, a_process_that_forbids_itself_the_time_stamp_counter)
{
	record_unharmed("x86_64 forbids_clock");
	expect_within(query(".processes[0].notes[0].text"), "gave up the clock");
}

Test(probe_unprobed, a_debugger_s_breakpoints_still_hit)
{
	require("gdb -batch -ex run calls | grep -q done", "gdb, and the right to use ptrace");
	expect_within(ok("onset record --modules calls gdb -batch -ex 'break step_b' -ex run "
			 "-ex delete -ex continue calls"),
		      "Breakpoint 1, step_b");
	expect_within(query("images(\"calls\") | [.exit_code, .untraced_modules[0].reason]"),
		      "[0,\"the process runs under a debugger");
}

Test(probe_unprobed, a_program_under_valgrind_runs)
{
	require_program("valgrind");
	record_unharmed("valgrind -q --tool=none calls");
	expect_within(ok("onset show"), "valgrind");
}

#define VALGRIND "valgrind -q --tool=none "

Test(probe_unprobed, so_do_its_children_though_valgrind_runs_a_vfork_as_a_fork)
{
	require_program("valgrind");
	for (const char *const *way = (const char *[]){ "forked", "cloned", "spawned calls", NULL };
	     *way; way++) {
		record_unharmed(ok("echo " VALGRIND "family %s", *way));
		expect_text(query("[.processes[] | select(.end != \"exec\") | .end] | [length > 1, "
				  "unique]"),
			    "[true,[\"exit\"]]");
	}
	record_unharmed(VALGRIND "sh -c 'calls; calls'");
	expect_text(query("[images(\"calls\") | steps]"),
		    "[\"constructor a b c\",\"constructor a b c\"]");
}

/* Before Linux 6.5 the probe would open a pidfd, a call that valgrind 3.19 warns of. */
Test(probe_unprobed, valgrind_prints_nothing_of_the_probe_on_an_older_kernel)
{
	require_program("valgrind");
	for (const char *const *program = (const char *[]){ "family forked", "marks-static", NULL };
	     *program; program++) {
		ok("deny peer_pidfd onset record -q sh -c '" VALGRIND "%s 2>err'", *program);
		expect_text(ok("cat err"), "");
		expect_text(query(".processes[-1] | [.start, .probed]"), "[\"fork\",true]");
	}
}
