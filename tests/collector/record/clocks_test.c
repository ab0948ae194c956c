/* Times are true under time namespaces and fake clocks, or the trace says that they are not. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_clocks);

#define AHEAD "unshare -UrT --monotonic 100000 --boottime 100000 -f "
#define BEHIND "unshare -UrT --monotonic -1 --boottime -1 -f "
#define NOTES "[.processes[].notes[].text_code] | unique | join(\" \")"

static void build_app(const char *flags)
{
	ok("cc -O2 -D_GNU_SOURCE -I$SOURCE/probe %s $SOURCE/tests/targets/clocks.c "
	   "$BUILD/libonset.a -o app",
	   flags);
}

static void prepare(const char *flags)
{
	require(AHEAD "true", "time namespaces");
	build_app(flags);
}

/* Records the command between two marks of the shell, which all of its times must lie between. */
static void expect_true_times(const char *recorder, const char *command, const char *marks)
{
	const char *wanted = ok("echo first %s last", marks);

	ok("%s sh -c 'onset mark first; %s; onset mark last'", recorder, command);
	expect_text(query("[.processes[].marks[]] | sort_by(.time_ns) | map(.name) | join(\" \")"),
		    wanted);
	expect_text(query("[.processes[] | [.start_ns, .end_ns] as [$start, $stop] | "
			  "(.marks[], .calls[]).time_ns | . > $start and . <= $stop] | all"),
		    "true");
	/* A busy collector can see a static program's child end after the shell has. */
	expect_text(query("[.processes[].end_ns] | max < 1e11"), "true");
	expect_text(query(NOTES " | contains(\"other_clock\")"), "false");
}

Test(collector_clocks, a_target_in_a_time_namespace)
{
	prepare("");
	expect_true_times("onset record", AHEAD "./app forking", "early late child");
	expect_text(query("images(\"app\") | steps"), "late");
	expect_text(ok("onset timers --json | jq '.regions[0].wall_ns | . >= 2e7 and . < 1e11'"),
		    "true");
	expect_true_times("onset record", BEHIND AHEAD "./app forking", "early late child");
	/* Without a fork, the exec enters it. Before Linux 6.2 only the program's children do. */
	expect_true_times("onset record", "unshare -UrT --monotonic -1 ./app forking",
			  "early late child");
	expect_true_times("onset record", AHEAD "onset span all -- onset mark inside", "inside");
}

Test(collector_clocks, a_target_that_enters_one_by_fork_or_setns)
{
	prepare("");
	expect_true_times("onset record", "unshare -Ur ./app unshared", "early late child child");
	expect_true_times("onset record", "unshare -Ur ./app joined", "outside early late child");
	expect_true_times("onset record", AHEAD "./app joined raw", "outside early late child");
}

Test(collector_clocks, a_static_program_without_the_probe_follows_all_but_setns_and_says_so)
{
	prepare("-static");
	expect_true_times("onset record -e none", AHEAD "./app unshared", "early late child child");
	expect_true_times("onset record -e none", "unshare -Ur ./app joined",
			  "outside early late child");
	expect_true_times("deny ptrace onset record -e none", AHEAD "./app unshared",
			  "early late child child");
	expect_failure(run("deny ptrace onset record -e none unshare -Ur ./app joined"), 0,
		       "incomplete");
	expect_text(query(NOTES), "other_clock");
}

Test(collector_clocks, a_target_without_proc_is_placed_by_the_collector)
{
	prepare("");
	/* The collector must find it alive, so it runs until it is stopped. */
	ok("echo 'mount -t tmpfs none /proc; exec ./app staying' >hidden");
	ok("onset record -e none --until late " AHEAD "unshare -m sh hidden");
	expect_text(query(".processes[] | select(.marks != []) | "
			  "[.notes[].text_code, .marks[0].time_ns < 1e11] | tojson"),
		    "[true]");
}

Test(collector_clocks, onset_in_a_time_namespace_places_the_kernels_records)
{
	require_fault_sampling_without_root();
	prepare("");
	for (int is_ahead = 0; is_ahead < 2; is_ahead++) {
		ok("%s onset record -e faults ./app forking", is_ahead ? AHEAD : BEHIND);
		expect_text(query(".processes | length"), "2");
		expect_text(
			ok("onset faults --json | jq '[.by_phase[].phase] | contains([\"loader\", "
			   "\"after late\"])'"),
			"true");
	}
	expect_true_times(AHEAD "onset record", BEHIND "./app forking", "early late child");
}

Test(collector_clocks, a_goal_is_dated_by_onsets_clock)
{
	prepare("");
	ok("onset record --until ready " AHEAD "sh -c 'onset mark ready; sleep 60'");
	expect_text(query("[.processes[].marks[].time_ns < 6e10] | tojson"), "[true]");
	ok("onset compare -r 1 --export-json times --until late '" AHEAD "./app paused' '" BEHIND
	   "./app paused' '" AHEAD "sh -c \"sleep 0.02; onset mark late\"'");
	expect_text(ok("jq -c '[.results[].mean | . >= 0.02 and . < 100]' times"),
		    "[true,true,true]");
}

/* ASan wants to be the first library. */
#define FAKED "env ASAN_OPTIONS=verify_asan_link_order=0 DONT_FAKE_MONOTONIC=0 faketime -f +1y "

Test(collector_clocks, a_fake_clock_changes_no_time)
{
	require_program("faketime");
	build_app("");
	expect_true_times("onset record", FAKED "./app forking", "early late child");
	expect_true_times(FAKED "onset record", "./app forking", "early late child");
	expect_text(query(".runs[0].unix_time_ns / 1e9 < now"), "true");
	ok(FAKED "onset compare -r 1 --export-json times --until late './app paused'");
	expect_text(ok("jq '.results[0].mean | . >= 0.02 and . < 100' times"), "true");
}

Test(collector_clocks, a_static_programs_own_clock_gettime_is_not_used)
{
	ok("echo '#include <time.h>\nint clock_gettime(clockid_t clock, struct timespec *time) "
	   "{ *time = (struct timespec){ 1, 0 }; return 0; }' >frozen.c");
	build_app("-static frozen.c");
	expect_true_times("onset record -e none", "./app forking", "early late child");
}
