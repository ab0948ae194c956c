/* Older kernels, containers and namespaces give the same trace. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_fallbacks);

#define WORK "sh -c 'family vforked; family spawned calls kill; calls exec calls fail; true'"

static void expect_same_trace(const char *recorder)
{
	const char *expected;

	ok("onset record " WORK);
	expected = query("outlines");
	expect_within(expected, "exec calls signal 9: constructor a b c");
	ok("%s " WORK, recorder);
	expect_text(query("outlines"), expected);
}

Test(collector_fallbacks, io_uring_alone_is_enough)
{
	require_io_uring();
	expect_same_trace("deny epoll onset record");
	expect_failure(run("deny epoll onset record --no-io-uring true"), 125, "epoll");
}

Test(collector_fallbacks, epoll_takes_over_however_io_uring_is_blocked)
{
	expect_same_trace("onset record --no-io-uring");
	expect_same_trace("deny io_uring_setup onset record");
	expect_same_trace("deny io_uring_enter onset record");
}

Test(collector_fallbacks, many_rings_at_once_are_read_alike_with_and_without_io_uring)
{
	for (int has_io_uring = 0; has_io_uring < 2; has_io_uring++) {
		ok("XDG_CACHE_HOME=$PWD onset record --modules calls %s bash -c 'calls; kill -STOP "
		   "$PPID; for i in {1..20}; do "
		   "calls; done; kill -CONT $PPID'",
		   has_io_uring ? "" : "--no-io-uring");
		expect_text(query("[images(\"calls\") | outline] | [length, unique]"),
			    "[21,[\"exec calls exit 0: constructor a b c\"]]");
	}
}

Test(collector_fallbacks, linux_5_15_has_no_peer_pidfd_exit_info_or_map_query)
{
	expect_same_trace("deny peer_pidfd,pidfd_info,map_query onset record");
}

Test(collector_fallbacks, statuses_survive_a_collector_that_sees_only_reaped_processes)
{
	ok("deny peer_pidfd,pidfd_info onset record -e none sh -c "
	   "'kill -STOP $PPID; calls kill; calls fail; kill -CONT $PPID'");
	expect_text(query("[images(\"calls\") | outline]"),
		    "[\"exec calls signal 9\",\"exec calls exit 7\"]");
}

Test(collector_fallbacks, every_kind_of_wait_passes_on_a_status_that_only_the_parent_saw)
{
	ok("deny peer_pidfd,pidfd_info onset record -e none sh -c "
	   "'kill -STOP $PPID; family reaps; kill -CONT $PPID'");
	expect_text(query("[.processes[] | select(.probed | not) | outline | ltrimstr(\"exec "
			  "calls-static \")]"),
		    "[\"exit 7\",\"signal 9\",\"exit 3\",\"exit 7\",\"unknown\"]");
}

Test(collector_fallbacks, a_status_that_nobody_saw_is_unknown)
{
	require_program("perl");
	ok("deny pidfd_info onset record -e none perl -e '$SIG{CHLD} = \"IGNORE\"; "
	   "fork or exec qw(calls kill); wait; fork or exec qw(calls fail); wait'");
	expect_text(query("[images(\"calls\") | outline]"),
		    "[\"exec calls unknown\",\"exec calls exit 7\"]");
}

Test(collector_fallbacks, descendants_that_a_timeout_stops_keep_their_statuses)
{
	require("unshare -Urpf --mount-proc true", "user namespaces");
	ok("echo 'trap \"\" TERM; sleep 60 & trap - TERM; "
	   "for i in 1 2 3 4 5 6 7 8; do calls-static pause & done; wait' >script");
	/* The shell around onset reaps orphans as promptly as an init does. */
	expect_failure(run("unshare -Urpf --mount-proc sh -c 'deny peer_pidfd,pidfd_info "
			   "onset record -e none --timeout $((2 * MOMENT)) sh script; exit $?'"),
		       124, "timed out");
	expect_text(query("[.processes[] | select(.end != \"exec\") | .signal] | unique"),
		    "[9,15]");
}

Test(collector_fallbacks, the_run_after_a_timeout_has_its_orphans_left_to_init)
{
	require("unshare -Urpf --mount-proc true", "user namespaces");
	ok("echo 'while grep -q \"^PPid:.$1$\" /proc/$$/status; do sleep 0.01; done; "
	   "grep PPid /proc/$$/status' >orphan; echo 'sh orphan $$ &' >parent;"
	   "printf '%%s\\n' 'sleep 60' 'sh parent | cat' >list");
	expect_text(run("unshare -Urpf --mount-proc sh -c "
			"'onset record -e none --timeout $((3 * MOMENT)) --commands list; exit $?'")
			    .out,
		    "PPid:\t1");
}

Test(collector_fallbacks, processes_that_cannot_connect_are_found_in_the_pool)
{
	ok("deny connect onset record -e none sh -c 'marks few; calls exec calls fail; true'");
	expect_text(query("[([.processes[].marks[]] | length), [images(\"calls\") | outline]]"),
		    "[3,[\"exec calls exec\",\"exec calls exit 7\"]]");
}

Test(collector_fallbacks, a_process_in_its_own_pid_namespace_gets_the_pool_by_socket)
{
	require("unshare -Urpf --mount-proc true", "user namespaces");
	ok("onset record unshare -Urpf --mount-proc family forked");
	expect_text(query("[.processes[-2:][] | outline] | join(\"\\n\")"),
		    "exec family exit 0: before both parent\nfork family exit 5: child both");
	expect_text(query(".processes | .[-1].ppid == .[-2].pid"), "true");
}

/* It checks no time, so it also shows on an emulated kernel that a look reads /proc rightly. */
Test(collector_fallbacks, a_wait_is_followed_through_a_pipe_with_and_without_perf_events)
{
	ok("for prefix in '' 'deny perf'; do "
	   "$prefix onset explain --json -- sh -c \"sleep ${ONSET_TEST_SLOWNESS:-0}.4 | cat\" | "
	   "jq -e 'any(.causes[]; .state == \"sleep\" and .detail == \"clock_nanosleep\" and "
	   ".function and (.program | endswith(\"/sleep\")))'; done");
}
