/* The syscalls stream: its counts, paths and callers, and that it does no harm. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_system_calls);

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
	require("strace -o /dev/null true", "strace");
	/* The loader's last call unmaps its cache. Only the probe's start follows that. */
	ok("strace -o calls find /usr/include/linux -name absent -size +1");
	ok("onset record -q -e time -- find /usr/include/linux -name absent -size +1");
	expect_text(
		explained("[.syscalls[] | \"\\(.name) \\(.count) \\(.errors)\"] | sort"),
		ok("sed '1,/^munmap(/d; /^+++/d; /^exit_group/d' calls | awk -F'(' '{ count[$1]++; "
		   "errors[$1] += /= -1 E/ } END { for (name in count) "
		   "print name, count[name], errors[name] }' | jq -Rnc '[inputs] | sort'"));
	expect_text(explained(".notes_code - [\"no_perf_events\"]"), "[]");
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

Test(probe_system_calls, a_failed_open_has_its_caller_beyond_the_c_library)
{
	require_fault_sampling();
	ok("mkdir folder && echo confidential >folder/data");
	ok("onset record -q -e time -- system_calls files");
	expect_text(explained("file(\"missing/app.conf\").function"), "\"seek_settings\"");
}

Test(probe_system_calls, a_failed_search_is_named_and_advised_against_without_perf_events)
{
	ok("deny perf onset record -q -e time -- system_calls search");
	expect_text(explained("[.causes[] | select(.state == \"kernel\")][0].detail | "
			      "test(\"^access .*absent [(]not found[)]$\")"),
		    "true");
	expect_text(explained("any(.advice[]; .kind == \"search\")"), "true");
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

Test(probe_system_calls, children_of_every_kind_and_sandboxes_are_followed)
{
	record_as_it_runs("time", "system_calls children");
	expect_text(explained("[file(\"from-fork\", \"from-vfork\", \"from-clone\", "
			      "\"of-child\").count]"),
		    "[1,1,1,1]");
	expect_text(explained(".notes_code - [\"no_perf_events\"]"), "[]");
	record_as_it_runs("time", "system_calls sandbox");
	expect_text(explained("file(\"in-sandbox\").errors"), "1");
}

Test(probe_system_calls, calls_that_pass_unseen_are_owned_up_to)
{
	static const char *const ways[] = { "time -- system_calls patch", "time -- calls-static",
					    "calls,time --modules 'libc.so*' -- true" };

	for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
		ok("onset record -q -e %s", ways[index]);
		expect_text(explained(".notes_code - [\"no_perf_events\"]"),
			    "[\"syscalls_unseen\"]");
	}
}

Test(probe_system_calls, other_recordings_leave_the_c_library_alone)
{
	ok("onset record -q -e calls,cpu,waits -- grep -q 'r-xp.*/libc[.]so' /proc/self/maps");
	expect_text(explained("[.syscalls, .files]"), "[null,null]");
}
