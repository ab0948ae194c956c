#include "tests/support/harness.h"

SHELL_SUITE(probe_family);

#define PARENT_AND_CHILD "exec family exit 0: before both parent\nfork family exit 5: child both"

static void expect_outlines(const char *command, const char *outlines)
{
	record_unharmed(command);
	expect_text(query("outlines"), outlines);
}

Test(probe_family, every_kind_of_ending_keeps_the_whole_trace)
{
	expect_outlines("calls fail", "exec calls exit 7: constructor a b c");
	expect_outlines("calls _exit", "exec calls exit 3: constructor a b c");
	expect_outlines("calls kill", "exec calls signal 9: constructor a b c");
	expect_outlines("calls segv", "exec calls signal 11: constructor a b c");
	expect_outlines("calls exec calls-nopie never",
			"exec calls exec: constructor a b c\n"
			"exec calls-nopie exit 0: constructor a b c never");
	expect_text(query("[.processes[].pid] | unique | length"), "1");
}

Test(probe_family, parent_and_child_never_mix)
{
	static const char *const ways[] = { "family forked", "family forked raw", "family vforked",
					    "family vforked threaded", "family cloned" };

	for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
		expect_outlines(ways[index], PARENT_AND_CHILD);
		expect_text(query("[.processes[1].ppid == .processes[0].pid, .samples]"),
			    "[true,1]");
	}
}

Test(probe_family, a_spawned_child_is_followed)
{
	expect_outlines("family spawned calls kill",
			"exec family exit 0: both parent\nexec calls signal 9: constructor a b c");
}

Test(probe_family, a_child_that_runs_on_in_its_parent_s_memory_is_reported)
{
	expect_outlines("family cloned unwaited",
			"exec family exit 0: before parent\nfork family exit 5: child both");
	expect_within(query(".processes[0].notes[0].text"), "runs in its memory");
}

Test(probe_family, a_spawn_that_changes_directory_is_not_judged_by_the_wrong_file)
{
	ok("mkdir sub; cp $TARGETS/calls sub/app; cp $TARGETS/calls-static app");
	expect_outlines("family spawned_elsewhere sub ./app",
			"exec family exit 0: both parent\nexec app exit 0: constructor a b c");
}

Test(probe_family, a_tracer_s_threads_are_not_taken_for_processes)
{
	require("strace -o /dev/null true", "strace");
	ok("onset record -e none strace -f -o /dev/null threads race");
	expect_text(query("[.processes[] | select(.exe == null)] | length"), "0");
}

Test(probe_family, a_child_that_never_reaches_the_probe_still_appears)
{
	expect_outlines("family killed_at_birth",
			"exec family exit 0: both parent\nexec ? signal 9");
	expect_within(query(".processes[1].unprobed_reason"), "only its parent saw it");
}

Test(probe_family, a_child_with_a_cleared_environment_is_followed)
{
	static const char *const ways[] = { "execve",	"execv",      "execvp",	     "execl",
					    "execle",	"fexecve",    "posix_spawn", "system",
					    "popen",	"syscall",    "execvpe",     "execlp",
					    "execveat", "syscall_at", "posix_spawnp" };

	for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
		expect_text(ok("onset record family cleared %s $TARGETS/calls", ways[index]),
			    "done");
		expect_text(query("images(\"calls\") | steps"), "constructor a b c");
	}
}

Test(probe_family, the_shell_of_a_threaded_process_gets_the_probe_back_too)
{
	record_unharmed("family cleared threaded_system $TARGETS/calls");
	expect_text(query("images(\"calls\") | steps"), "constructor a b c");
	expect_within(ok("onset show"), "Nothing was lost");
}

Test(probe_family, vfork_keeps_its_caller_s_registers)
{
	record_unharmed("x86_64 keeps_registers");
	expect_text(query("[.processes[].start]"), "[\"exec\",\"fork\"]");
}

Test(probe_family, a_failed_exec_leaves_one_image)
{
	expect_outlines("family failed_exec", "exec family exit 0: before parent");
}

Test(probe_family, scripts_run_with_and_without_an_interpreter_line)
{
	ok("printf '#!/bin/sh\\n./bare \"$@\"\\n' >script; echo 'exec calls $1' >bare; chmod +x *");
	record_unharmed("./script fail");
	expect_text(query("[.processes[0].argv, (images(\"calls\") | .exit_code)]"),
		    "[[\"/bin/sh\",\"./script\",\"fail\"],7]");
	record_unharmed("./bare fail");
}

#define AWAIT_DAEMON "touch go; for i in $(seq 1000); do [ -e finished ] || sleep .01; done;"

Test(probe_family, a_daemon_outlives_the_recording_and_keeps_working)
{
	ok("onset record sh -c 'family daemonised; sleep 0.3'");
	expect_text(query(".processes[] | select(.end == \"running\") | [outline, .end_ns]"),
		    "[\"fork family running: child\",null]");
	expect_text(ok(AWAIT_DAEMON "cat finished"), "done");
}

Test(probe_family, wait_all_follows_a_daemon_that_closed_every_descriptor)
{
	expect_text(ok("(sleep 0.2; touch go) & onset record --wait-all family daemonised; "
		       "cat finished"),
		    "done");
	expect_text(query("[(.processes[1] | outline), (images(\"calls\") | steps)]"),
		    "[\"fork family exec: child both\",\"constructor a b c\"]");
}

Test(probe_family, a_child_forked_at_the_last_moment_is_not_missed)
{
	for (int round = 0; round < 10; round++) {
		ok("onset record sh -c 'sleep 0.2 &'");
		expect_text(query("[.processes[].pid] | unique | length"), "2");
	}
}

Test(probe_family, onset_inside_onset_gives_each_its_own_processes)
{
	record_unharmed("onset record -q -o inner.onset sh -c calls");
	expect_text(query("[images(\"calls\")] | length"), "0");
	expect_within(query("[.processes[].unprobed_reason]"), "another onset");
	ok("mv inner.onset trace.onset");
	expect_text(query("images(\"calls\") | steps"), "constructor a b c");
}

Test(probe_family, a_child_that_was_waited_for_ends_before_the_next_one_starts)
{
	for (int round = 0; round < 3; round++) {
		ok("onset record -q -e none -- sh -c 'for turn in $(seq 300); do /bin/true; done'");
		expect_text(query(".processes[1:] | group_by(.pid) | sort_by(.[0].start_ns) | "
				  "[length, ([range(1; length) as $at | .[$at - 1][-1].end_ns - "
				  ".[$at][0].start_ns | select(. > 0)])]"),
			    "[301,[]]");
	}
}
