/* Causes of known length, which `onset explain` must find beside work that nobody waits for. */
#include "tests/support/harness.h"

#include <stdio.h>

SHELL_SUITE(collector_planted);

enum {
	PLANTED_MS = 300, /* as in causes.c */
	TOLERANCE_MS = PLANTED_MS * 15 / 100,
	/* A machine that is loaded enough can delay any look, and mislead any guess. */
	ATTEMPTS = 4,
};

#define WITHOUT_PERF "deny perf "
#define UNPRIVILEGED "unshare -Ur "
#define SLEEP ".state == \"sleep\" and .function == \"planted_sleep\""
#define LOOP ".state == \"cpu\" and .function == \"planted_loop\""

/* The causes that `filter` selects must add up to the planted time. They stay in explained.json. */
static void expect_planted(const char *prefix, const char *arguments, const char *filter)
{
	long found_ms = 0;

	for (int attempt = 0; attempt < ATTEMPTS && labs(found_ms - PLANTED_MS) > TOLERANCE_MS;
	     attempt++) {
		ok("%s onset explain --json %s >explained.json", prefix, arguments);
		found_ms = strtol(
			ok("jq '[0, (.causes[] | select(%s).ns)] | add / 1e6' explained.json",
			   filter),
			NULL, 10);
		ok("jq -e '.wall_ns == ([.causes[].ns] | add) and .wall_ns == (.by_state | add) "
		   "and "
		   "([.critical_path[] | .end_ns - .start_ns] | add) == .wall_ns' explained.json");
	}
	cr_expect_leq(labs(found_ms - PLANTED_MS), TOLERANCE_MS, "%s%s: %ld ms of %s in\n" OUTPUT,
		      prefix, arguments, found_ms, filter,
		      ok("jq -c '.causes[:4][]' explained.json"));
}

static void expect_in_every_way(const char *prefix, const char *work, const char *filter)
{
	static const char *const ways[] = { "itself",	  "join", "mutex",  "semaphore", "child",
					    "grandchild", "pipe", "socket", "epoll",	 "flock" };

	for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
		char arguments[64];

		snprintf(arguments, sizeof(arguments), "-- causes %s %s", ways[index], work);
		expect_planted(prefix, arguments, filter);
	}
}

Test(collector_planted, a_sleep_is_found_through_every_kind_of_wait)
{
	require_fault_sampling();
	expect_in_every_way("", "sleep", SLEEP " and .detail == \"clock_nanosleep\"");
}

Test(collector_planted, a_sleep_is_found_through_every_kind_of_wait_without_perf_events)
{
	expect_in_every_way(WITHOUT_PERF, "sleep", SLEEP " and .detail == \"clock_nanosleep\"");
	expect_text(ok("jq -c .notes_code explained.json"), "[\"no_perf_events\"]");
	expect_within(ok("onset explain"), "kernel.perf_event_paranoid");
}

Test(collector_planted, computing_is_named_also_in_a_static_program_and_below_the_c_library)
{
	require_fault_sampling();
	expect_planted("", "-- causes mutex loop", LOOP);
	expect_text(
		ok("jq -r '.advice | map(select(.kind == \"function\"))[0].text' explained.json"),
		"Speed up planted_loop, call it less, or keep its result between runs.");
	expect_planted("", "-- causes-static pipe loop", LOOP);
	expect_planted("", "-- causes-static child sleep", SLEEP);
	expect_planted("", "-- causes itself copies",
		       ".state == \"cpu\" and .function == \"planted_copies\"");
}

Test(collector_planted, computing_is_measured_without_perf_events)
{
	expect_planted(WITHOUT_PERF, "-- causes join loop",
		       ".state == \"cpu\" and .phase == \"main\"");
	expect_planted(WITHOUT_PERF, "-- causes-static itself sleep", SLEEP);
}

Test(collector_planted, the_kernel_s_time_is_told_from_the_program_s_without_privileges)
{
	require_fault_sampling_without_root();
	expect_planted(UNPRIVILEGED, "-- causes itself reads",
		       ".state == \"kernel\" and .phase == \"main\"");
	expect_planted(UNPRIVILEGED, "-- causes itself loop", LOOP);
}

Test(collector_planted, phases_and_marks_are_told_apart)
{
	expect_planted("", "-- causes constructor sleep", SLEEP " and .phase == \"constructors\"");
	expect_planted(WITHOUT_PERF, "-- causes destructor sleep",
		       SLEEP " and .phase == \"destructors\"");
	expect_planted("", "--until ready -- causes marked sleep",
		       SLEEP " and .phase == \"after begun\"");
	expect_planted(WITHOUT_PERF, "--until ready -- causes marked sleep", SLEEP);
	require_fault_sampling();
	expect_planted("", "-- causes constructor loop", LOOP " and .detail == \"early_setup\"");
}

Test(collector_planted, a_timeout_that_runs_out_is_a_sleep)
{
	const char *filter = ".state == \"sleep\" and .function == \"planted_timeout\" and "
			     "(.detail | test(\"poll "
			     "pipe\"))";

	expect_planted("", "-- causes itself timeout", filter);
	expect_planted(WITHOUT_PERF, "-- causes child timeout", filter);
}

#define HOLD_LOCK                                                                                  \
	"rm -f waiting; exec 9>held; flock 9; "                                                    \
	"(until test -e waiting; do sleep 0.002; done; sleep 0.295) & exec 9>&-; "

Test(collector_planted, a_timed_wait_that_is_retried_passes_to_the_thread_that_ends_it)
{
	expect_planted("", "-- causes retries sleep", SLEEP);
	expect_planted(WITHOUT_PERF, "-- causes retries sleep", SLEEP);
}

Test(collector_planted, a_lock_from_outside_is_named_by_its_path)
{
	const char *filter = ".state == \"wait\" and .function == \"planted_lock\" and "
			     "(.detail | test(\"^flock /.*/held$\"))";

	expect_planted(HOLD_LOCK, "-- causes itself lock", filter);
	expect_planted(HOLD_LOCK WITHOUT_PERF, "-- causes join lock", filter);
}

/* The program exits as soon as it has the lock, which kills its child between the same two looks.
 */
Test(collector_planted, a_child_that_is_killed_after_a_wait_is_not_blamed_for_it)
{
	for (int run = 0; run < 3; run++) {
		ok(HOLD_LOCK WITHOUT_PERF
		   "onset explain --json -- causes join lock >explained.json");
		ok("jq -e '.critical_path | .[0].pid as $parent | map(select(.pid != $parent) | "
		   ".end_ns - .start_ns) | add // 0 | . < %d * 1e6' explained.json",
		   PLANTED_MS / 2);
	}
}

Test(collector_planted, only_an_inferred_waker_is_marked_as_a_guess)
{
	require_fault_sampling();
	expect_planted("", "-- causes join sleep", SLEEP " and .guessed_ns < .ns / 10");
	expect_within(ok("onset explain | grep 'sleeps in planted_sleep' | lacks guess; echo sure"),
		      "sure");
	/* A semaphore has no owner, and the thread that nobody waits for could have posted it. */
	expect_planted("", "-- causes semaphore sleep", SLEEP " and .guessed_ns > .ns / 2");
	ok("onset explain | grep 'sleeps in planted_sleep .*(a guess)'");
}

/* Two children end within moments, and the shell wakes for each. */
Test(collector_planted, of_two_children_the_awaited_one_is_blamed)
{
	require_fault_sampling();
	ok("echo 'sleep 0.3 & sh -c \"while [ -e /proc/$! ]; do :; done; i=0;"
	   "while [ \\$i != 500 ]; do i=\\$((i + 1)); done\"' >outlives;"
	   "echo 'sh -c \"trap exit TERM; while :; do :; done\" & sleep 0.3; kill $!; wait' >told");
	expect_planted("", "-- sh outlives", ".state != \"sleep\"");
	expect_planted("", "-- sh told", ".state == \"sleep\"");
}

Test(collector_planted, armed_code_keeps_its_names_without_perf_events)
{
	ok(WITHOUT_PERF "onset record -q -e calls,time -- causes itself sleep");
	expect_text(
		ok("onset explain --json | jq -r '.causes | map(select(.state == \"sleep\"))[0] | "
		   "\"\\(.function) \\(.module | sub(\".*/\"; \"\"))\"'"),
		"planted_sleep causes");
}

Test(collector_planted, a_caller_beyond_an_unknown_frame_pointer_is_guessed)
{
	expect_planted("", "-- causes-static itself framed",
		       ".function == \"planted_framed_sleep\" and .guessed_ns == .ns");
}
