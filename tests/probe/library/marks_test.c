#include "tests/support/harness.h"

SHELL_SUITE(probe_marks);

#define FEW_MARKS "[[\"first\",\"\\\"quoted\\\",\\nnon-ASCII: \xc3\xa9\"],[\"in the child\"]]"

Test(probe_marks, they_arrive_from_any_kind_of_build)
{
	static const char *const builds[] = { "marks few", "marks-nopie few", "marks-static few" };

	for (size_t index = 0; index < sizeof(builds) / sizeof(*builds); index++) {
		record_unharmed(builds[index]);
		expect_text(query("[.processes[] | [.marks[].name]]"), FEW_MARKS);
		expect_text(query("[.processes[].argv[1]]"), "[\"few\",\"few\"]");
	}
}

Test(probe_marks, a_static_program_that_is_not_entered_has_its_marks_and_says_why_it_has_no_calls)
{
	expect_failure(run("deny ptrace onset record marks-static few"), 0,
		       "1 trace is incomplete");
	expect_within(query(".processes[0].notes[0].text"), "-finstrument-functions");
}

Test(probe_marks, outside_a_recording_they_do_nothing)
{
	expect_text(ok("marks few; marks-static few; onset mark x; "
		       "ONSET_SESSION=1-2-3-4-5 marks-static few; ls"),
		    "");
}

Test(probe_marks, a_script_can_set_one)
{
	ok("onset record -e none sh -c 'sleep 0.1; onset mark \"half way\"'");
	expect_text(query("[.processes[].marks[] | [.name, .time_ns >= 1e8]]"),
		    "[[\"half way\",true]]");
	expect_within(ok("onset show"), "mark: half way");
}

Test(probe_marks, a_ring_is_drained_while_its_process_lives)
{
	ok("onset record -e none marks steady");
	expect_text(query("[(.processes[0].marks | length), .lost_events]"), "[400000,0]");
}

Test(probe_marks, overflow_is_counted_exactly_and_reaches_the_screen)
{
	expect_failure(run("onset record -q -e none marks flood"), 0, "events were lost");
	/* The two events of its exit may find the ring still full as well. */
	expect_text(query("[((.processes[0].marks | length) + .lost_events | IN(400000, 400001, "
			  "400002)), "
			  ".lost_events > 0]"),
		    "[true,true]");
	expect_within(ok("onset show | tail -n 2"), "events, to a full ring");
}

Test(probe_marks, an_installed_tree_can_be_moved_and_serves_c_and_cxx)
{
	ok("make -s -C $SOURCE install BUILD=$BUILD DESTDIR=$PWD/stage PREFIX=/usr; mv stage/usr "
	   "tree;"
	   "export PKG_CONFIG_PATH=$PWD/tree/lib/pkgconfig;"
	   "printf '#include <onset.h>\\nint main(void) { onset_mark(\"here\"); }' >app.c;"
	   "cc app.c -o c $(pkg-config --cflags --libs onset);"
	   "c++ -xc++ app.c -o cxx $(pkg-config --cflags --libs onset);"
	   "mv tree 'odd: tree'; 'odd: tree/bin/onset' record sh -c './c; ./cxx'");
	expect_text(
		query("[.processes[] | select(.marks[0].name == \"here\" and .call_count > 0) | "
		      "program]"),
		"[\"c\",\"cxx\"]");
}
