/* The syscalls stream: its counts, paths and callers, and that it does no harm. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_system_calls);

#define NOTES ".notes_code | map(select(startswith(\"syscalls\")))"

static const char *explained(const char *filter)
{
	return ok("onset explain --json trace.onset | jq -c '"
		  "def file(p): .files[] | select(.path == p); "
		  "def call(n): .syscalls[] | select(.name == n); %s'",
		  filter);
}

static void record_as_it_runs(const char *events, const char *command)
{
	const struct outcome plain = run("%s", command);
	const struct outcome traced =
		run("timeout 60 onset record -q -e %s -- %s", events, command);

	cr_expect_eq(plain.status, 0, "%s", command);
	cr_expect_eq(traced.status, 0, "%s: " OUTPUT, command, traced.err);
	cr_expect_str_eq(traced.out, plain.out);
}

Test(probe_system_calls, counts_and_errors_are_those_of_strace_from_the_end_of_loading)
{
	static const char *const commands[] = {
		"find /usr/include/linux -name absent -size +1",
		"sh -c 'PATH=/absent:$PATH; ls -l /usr/include/linux; env cat absent; true'",
		"cc -c empty.c -o /dev/null",
		"system_calls files",
	};

	require("strace -o /dev/null true", "strace");
	ok("touch empty.c; mkdir folder; echo confidential >folder/data");
	for (size_t index = 0; index < sizeof(commands) / sizeof(*commands); index++) {
		/*
		 * The heap's growth depends on the environment's size and on where it was put. From
		 * glibc 2.41 on, getrandom is the vDSO's own call.
		 */
		const char *lines =
			ok("$SOURCE/tests/tools/against-strace %s | sed '/^brk /d; /^getrandom /d'",
			   commands[index]);

		cr_expect(!strncmp(lines, "strace ", strlen("strace ")) && !strchr(lines, '\n'),
			  "%s: " OUTPUT, commands[index], lines);
	}
}

Test(probe_system_calls, paths_follow_descriptors_and_no_content_is_kept)
{
	ok("mkdir folder && echo confidential >folder/data");
	record_as_it_runs("time", "system_calls files");
	/* One open, one dup, seven reads and two closes. */
	expect_text(explained("file(\"folder/data\") | [.count, .errors]"), "[11,0]");
	expect_text(explained("file(\"missing/app.conf\") | [.count, .errors]"), "[25,25]");
	expect_text(explained("file(\"missing/program\") | [.count, .errors]"), "[1,1]");
	expect_text(ok("grep -c confidential trace.onset || true"), "0");
	expect_text(ok("onset export --format csv --table syscalls -o - | grep -c "
		       "'failed_syscall.*openat.*missing/app.conf'"),
		    "25");
}

Test(probe_system_calls, a_failure_has_its_caller_beyond_the_c_library)
{
	for (int has_perf = 0; has_perf < 2; has_perf++) {
		ok("%s onset record -q -e time -- system_calls failures",
		   has_perf ? "" : "deny perf");
		expect_text(
			explained("[file(\"to-open\", \"to-stat\", \"to-fopen\", \"./to-dlopen\", "
				  "\"to-exec\", \"./to-execvp\") | [.errors, .function]] | "
				  "[length, unique]"),
			"[6,[[1,\"planted_failures\"]]]");
		expect_text(explained("file(\"to-spawn\").errors"), "1");
	}
}

Test(probe_system_calls, it_keeps_its_caller_through_an_exec)
{
	require_fault_sampling();
	ok("onset record -q -e time -- system_calls replace");
	expect_text(explained("file(\"absent/true\").function"), "\"search_and_exec\"");
	expect_text(ok("onset export --format csv --table syscalls -o - | "
		       "awk -F, '/unreturned_syscall.,.execve/ { print \"duration:\" $10 }'"),
		    "duration:");
}

Test(probe_system_calls, both_exports_have_a_failure_with_its_path_errno_and_stack)
{
	ok("onset record -q -e time -- system_calls failures");
	ok("onset export --format csv --table syscalls -o - | "
	   "grep 'failed_syscall.,.openat.*,2,.to-open.,.*;planted_failures;'");
	expect_text(ok("onset export --format chrome -o - | jq -c '.traceEvents[] | "
		       "select(.args.description == \"to-open\") | [.name, .cat, .ph, .args.errno, "
		       "(.args.stack | contains(\";planted_failures;\"))]'"),
		    "[\"openat\",\"syscall\",\"X\",2,true]");
}

static void expect_storm_named(const char *prefix)
{
	long found_ms = 0;

	/* The planted time includes the probe's, so the kernel gets a long way to walk. */
	ok("mkdir near && ln -s $(yes near/.. | head -n 100 | tr '\\n' /)near far");
	/* A machine that is loaded enough can starve the collector, or mislead its looks. */
	for (int attempt = 0; attempt < 4 && labs(found_ms - 300) > 45; attempt++) {
		ok("%s onset record -q -e time -- system_calls search", prefix);
		found_ms = strtol(
			explained("[.causes[] | select(.state == \"kernel\" and .detail "
				  "== \"openat far/absent.conf (not found)\").ns] | add / 1e6"),
			NULL, 10);
	}
	cr_expect_leq(labs(found_ms - 300), 45, "%ld ms", found_ms);
	expect_within(explained(".advice[] | select(.kind == \"search\").text"),
		      "far/absent.conf in planted_search");
}

Test(probe_system_calls, a_storm_of_failed_opens_is_named_and_advised_against)
{
	require_fault_sampling_without_root();
	expect_storm_named("unshare -Ur");
}

Test(probe_system_calls, so_it_is_without_perf_events)
{
	expect_storm_named("deny perf");
}

Test(probe_system_calls, the_loader_shows_its_search_for_a_library_that_is_opened)
{
	require_program("perl");
	ok("mkdir empty && LD_LIBRARY_PATH=$PWD/empty onset record -q -e time -- "
	   "perl -MDynaLoader -e 'DynaLoader::dl_load_file(\"libabsent.so\", 0)'");
	expect_text(
		explained("[.files[] | select(.path | endswith(\"/empty/libabsent.so\")).errors]"),
		"[1]");
}

Test(probe_system_calls, bad_pointers_cancellations_and_signals_work_as_in_a_plain_run)
{
	record_as_it_runs("time", "system_calls pointers");
	expect_text(explained("call(\"syscall_unknown\").errors"), "1");
	record_as_it_runs("time", "system_calls cancel");
	record_as_it_runs("calls,time", "system_calls signals");
	expect_text(explained("[call(\"access\").errors, call(\"pause\").count]"), "[30000,1]");
}

Test(probe_system_calls, a_call_that_is_left_by_a_jump_costs_at_most_its_own_events)
{
	record_as_it_runs("time", "system_calls abandoned");
	record_as_it_runs("syscalls,waits", "system_calls jumps");
	expect_text(explained("file(\"last\").errors"), "1");
}

Test(probe_system_calls, a_backtrace_gets_through_from_any_instruction)
{
	require("getconf GNU_LIBC_VERSION | grep -E ' 2[.](3[5-9]|[4-9].)'", "glibc 2.35");
	record_as_it_runs("time", "system_calls backtraces");
}

Test(probe_system_calls, a_call_takes_less_than_a_kibibyte_of_stack)
{
	ok("test $(($(onset record -q -e time -- system_calls stack) - $(system_calls stack))) -lt "
	   "1024");
}

Test(probe_system_calls, threads_keep_each_other_s_paths)
{
	record_as_it_runs("syscalls,waits", "system_calls threads");
	expect_text(explained("file(\"from-thread\").errors"), "32000");
}

Test(probe_system_calls, what_a_full_ring_drops_is_counted)
{
	ok("onset record -q -e syscalls,waits -- system_calls flood");
	expect_text(query("[.lost_events > 0, .lost_events + %s, .processes[0].exit_code]",
			  explained("[0, call(\"getuid\", \"kill\").count] | add")),
		    "[true,200002,0]");
	expect_text(explained(NOTES), "[\"syscalls_unseen\"]");
}

Test(probe_system_calls, children_of_every_kind_and_sandboxes_are_followed)
{
	record_as_it_runs("time", "system_calls children");
	expect_text(explained("[file(\"from-fork\", \"from-vfork\", \"from-clone\", "
			      "\"of-child\").count]"),
		    "[1,1,1,1]");
	expect_text(explained(NOTES), "[]");
	expect_text(ok("onset export --format csv --table syscalls -o - | "
		       "awk -F, '/from-/ { print $3 == $11 }'"),
		    "1\n1\n1");
	record_as_it_runs("time", "system_calls strict");
	record_as_it_runs("time", "system_calls sandbox");
	expect_text(explained("file(\"in-sandbox\").errors"), "1");
}

Test(probe_system_calls, a_bare_clone_s_descriptors_are_followed_after_it_has_forked)
{
	record_as_it_runs("syscalls,waits", "system_calls clones");
	expect_text(explained("file(\"/dev/zero\").count"), "2");
}

Test(probe_system_calls, calls_that_pass_unseen_are_owned_up_to)
{
	static const char *const ways[] = { "time -- system_calls patch",
					    "time -- system_calls inline",
					    "calls,time --modules 'libc.so*' -- true" };

	for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
		ok("onset record -q -e %s", ways[index]);
		expect_text(explained(NOTES), "[\"syscalls_unseen\"]");
	}
}

Test(probe_system_calls, what_is_never_counted_is_said)
{
	expect_within(
		ok("onset explain -- ls"),
		"Those of loading a program or that bypass a shared C library are not counted");
	expect_text(explained(".syscalls_left_out_code"), "[\"loading\",\"inline\",\"ending\"]");
}

Test(probe_system_calls, the_first_run_does_not_wait_for_the_c_library_s_copy)
{
	ok("XDG_CACHE_HOME=$PWD/cache onset record -q -e time -- ls; ls cache/onset/*.armed");
	expect_text(ok("onset export --format csv --table preparations -o - | wc -l"), "1");
}

Test(probe_system_calls, other_recordings_leave_the_c_library_alone)
{
	ok("onset record -q -e calls,cpu,waits -- grep -q 'r-xp.*/libc[.]so' /proc/self/maps");
	expect_text(explained("[.syscalls, .files]"), "[null,null]");
}
