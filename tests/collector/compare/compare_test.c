#include "collector/compare/runner.h"
#include "tests/support/start_up.h"

#include <linux/perf_event.h>
#include <math.h>
#include <unistd.h>

SHELL_SUITE(collector_compare);

#define COMPARE_INTO_FILE "onset compare --export-json out.json "

Test(collector_compare, the_file_has_all_that_hyperfines_has)
{
	require("hyperfine --version | grep '^hyperfine 1\\.'", "hyperfine 1");
	ok("hyperfine -r 3 -i --export-json theirs.json calls 'calls kill' 2>&1; " COMPARE_INTO_FILE
	   "-r 3 -i calls 'calls kill'");
	/* Later versions add memory_usage_byte. */
	expect_text(ok("jq -cs 'map(.results) | transpose | map(.[1] as $ours | .[0] | "
		       "del(.memory_usage_byte) | [(to_entries | all((.value | type) == "
		       "($ours[.key] | type))), .command == $ours.command, "
		       ".exit_codes == $ours.exit_codes] | all)' theirs.json out.json"),
		    "[true,true]");
}

Test(collector_compare, the_summaries_are_those_of_the_runs)
{
	expect_within(ok(COMPARE_INTO_FILE "-r 5 -n first calls calls"),
		      "Command 1: first  (5 runs)");
	expect_text(
		exported("[.schema, .confidence, .complete, (.results | map(has(\"verdict\")))]"),
		"[1,0.95,true,[false,true]]");
	expect_text(exported("[.results[] | [.times, .minor_faults, .major_faults, .max_rss_bytes, "
			     ".read_bytes, .instructions] | map(length)] | flatten | unique"),
		    "[5]");
	expect_text(
		exported(".results[1] | [.median == (.times | sort[2]), .min == (.times | min), "
			 "(.mean - (.times | add / 5) | fabs < 1e-9), "
			 ".ratio_low < .ratio and .ratio < .ratio_high]"),
		"[true,true,true,true]");
	expect_text(ok("onset compare -r 1 --export-json - calls calls 2>/dev/null | "
		       "jq -c '.results[1] | [.stddev, .ratio_low]'"),
		    "[null,null]");
}

Test(collector_compare, rounds_are_shuffled_and_chores_run_in_their_places)
{
	ok("onset compare -r 40 'printf a >>log' 'printf b >>log' 'printf c >>log'");
	expect_text(ok("fold -w 3 log | grep a | grep b | grep -c c"), "40");
	ok("test $(fold -w 3 log | sort -u | wc -l) -gt 2");
	expect_text(ok("onset compare -w 1 -r 2 -s 'printf s' -p 'printf p' -c 'printf c' "
		       "--show-output --export-json /dev/null 'printf r' >out; head -c 8 out"),
		    "sprprprc");
}

Test(collector_compare, each_run_has_its_own_figures)
{
	ok(COMPARE_INTO_FILE "-r 2 -p 'dd if=/dev/zero of=/dev/null bs=48M count=1' "
			     "'dd if=/dev/zero of=/dev/null bs=32M count=1' calls");
	expect_text(exported("[.results[0].max_rss_bytes[] / 1048576 | . > 32 and . < 40]"),
		    "[true,true]");
	expect_text(exported(".results[1] | [(.minor_faults | min > 10 and max < 200), "
			     "(.max_rss_bytes | all(. == null or . < 4e6))]"),
		    "[true,true]");
#ifndef __SANITIZE_ADDRESS__
	/* Less than onset's own, which a plain spawn would pass on. */
	ok(COMPARE_INTO_FILE "-r 2 calls");
	expect_text(exported(".results[0].max_rss_bytes | all(. != null)"), "true");
#endif
}

Test(collector_compare, processor_time_is_split_between_the_program_and_the_kernel)
{
	ok(COMPARE_INTO_FILE "-r 1 'dd if=/dev/urandom of=/dev/null bs=1M count=100' "
			     "\"awk 'BEGIN { while (++n < 5e6); }'\"");
	expect_text(exported(".results | [.[0].system > .[0].user, .[1].user > .[1].system]"),
		    "[true,true]");
}

Test(collector_compare, the_figures_at_a_mark_include_the_children_that_were_reaped_before)
{
	ok(COMPARE_INTO_FILE "-r 1 --until ready 'pages known; onset mark ready; sleep 60; true'");
	expect_text(exported(".results[0].minor_faults[0] > 1550"), "true");
}

Test(collector_compare, commands_run_unprobed_and_through_a_shell_only_if_one_needs_it)
{
	expect_text(
		ok("onset compare -r 1 --show-output --export-json out.json "
		   "\"printf '[%%s]' 'a b' c\\\\ d \\\"e\\\\\\\"\\\" ''\" >out; head -c 16 out"),
		"[a b][c d][e\"][]");
	expect_text(exported(".shell"), "null");
	ok(COMPARE_INTO_FILE "-r 1 calls 'test -z \"$LD_PRELOAD$ONSET_SESSION$(cat)\"' <<<input");
	expect_text(exported(".shell"), "/bin/sh");
	ok("onset compare -r 1 'cd /' 'X=1 calls' 'calls # fail'");
	ok("onset compare -r 1 -S 'bash --norc' '[[ a ]]'; onset compare -r 1 -N 'test * = *'");
}

Test(collector_compare, a_failing_command_stops_it_unless_that_is_ignored)
{
	expect_failure(run("echo old >out.json; " COMPARE_INTO_FILE "calls 'calls fail'"), 1,
		       "calls fail: it failed with status 7");
	expect_text(ok("cat out.json"), "old");
	expect_failure(run("onset compare 'calls kill'"), 1, "ended by SIGKILL");
	expect_failure(run("onset compare no-such-program"), 1, "command not found");
	expect_failure(run("onset compare -c 'touch cleaned' ./no-such-program"), 1,
		       "command not found");
	ok("test -e cleaned");
	expect_failure(run("onset compare -i -p false calls"), 1, "false: it failed");
	expect_failure(run("onset compare --timeout 0.05 'calls pause'"), 1, "timed out");
	expect_failure(run(COMPARE_INTO_FILE "-r 2 -i 'calls fail'"), 0, "2 runs failed");
	expect_text(exported(".results[0].exit_codes"), "[7,7]");
	expect_failure(run("onset compare --export-json no/out.json 'touch ran'"), 1,
		       "cannot write");
	ok("test ! -e ran");
}

Test(collector_compare, runs_that_count_without_having_finished_get_a_warning)
{
	expect_failure(run("onset compare -r 2 -i --timeout 0.05 'calls pause'"), 0,
		       "2 runs timed out");
	expect_failure(run("onset compare -r 2 -i --until ready calls"), 0,
		       "2 runs ended before the mark");
}

Test(collector_compare, bad_usage_says_what_is_wrong)
{
	expect_failure(run("onset compare"), 2, "needs commands");
	expect_failure(run("onset compare true ' '"), 2, "command 2 is empty");
	expect_failure(run("onset compare -r 0 true"), 2, "-r takes a whole number");
	expect_failure(run("onset compare -m 5 -M 4 true"), 2, "above --max-runs");
	expect_failure(run("onset compare -p a -p b x y z"), 2, "once for each");
	expect_failure(run("onset compare --fail-if-slower much a b"), 2, "takes a percentage");
	expect_failure(run("onset compare --fail-if-slower 5 true"), 2, "two commands");
	expect_failure(run("onset compare -N \"echo 'a\""), 1, "quote is not closed");
}

/* The sleep is a hundred times what the other command takes, and a fifth of the rounds is trimmed.
 */
Test(collector_compare, the_gate_trips_only_for_a_slower_command)
{
	expect_failure(run(COMPARE_INTO_FILE "-r 10 --fail-if-slower 10 true 'sleep 0.06'"), 3,
		       "slower than the first command, and the limit is 10%");
	expect_text(exported(".results[1].verdict"), "slower");
	ok(COMPARE_INTO_FILE "-r 10 --fail-if-slower 0 'sleep 0.06' true");
	expect_text(exported(".results[1].verdict"), "faster");
}

/* Both are above the peak of a sanitized onset, which would hide theirs. */
#define SMALL "'dd if=/dev/zero of=/dev/null bs=40M count=1' "
#define LARGE "'dd if=/dev/zero of=/dev/null bs=160M count=1' "

Test(collector_compare, each_limit_is_judged_on_its_own_figure)
{
	expect_failure(run(COMPARE_INTO_FILE "-r 4 --fail-if max-rss=50%% --fail-if "
					     "minor-faults=10000 " SMALL LARGE),
		       3, "its peak memory is");
	expect_text(exported(".limits | map([.result, .metric, .percent == 50, .exceeded])"),
		    "[[1,\"max-rss\",true,true],[1,\"minor-faults\",false,false]]");
	ok("onset compare -r 4 --fail-if max-rss=0 " LARGE SMALL);
	ok("onset compare -r 4 --fail-if max-rss=1 --fail-if max-rss=900 " SMALL LARGE);
	/* The sleeper is slower, and uses less of the processor. */
	ok("onset compare -r 4 --fail-if cpu=0 " LARGE "'sleep 0.1'");
	expect_failure(run("onset compare -r 10 --fail-if cpu=0 true " LARGE), 3,
		       "its CPU time is");
}

Test(collector_compare, a_limit_that_cannot_be_judged_fails_before_the_runs)
{
	expect_failure(run("deny perf onset compare --fail-if instructions=1 'touch ran' true"), 1,
		       "cannot be counted here");
	ok("test ! -e ran");
	expect_failure(run("onset compare --fail-if max_rss=1 a b"), 2, "did you mean max-rss?");
	expect_failure(run("onset compare --fail-if cpu a b"), 2, "METRIC=PERCENT");
	expect_failure(run("onset compare --fail-if cpu=-1 a b"), 2, "takes a percentage");
	expect_failure(run("onset compare --fail-if cpu=1 -r 1 a b"), 2, "two runs");
}

Test(collector_compare, the_csv_has_the_figures_of_the_json_and_keeps_names_as_text)
{
	ok(COMPARE_INTO_FILE "--export-csv - -r 3 -n '=a,\"b\"' -n plain calls calls >out.csv");
	expect_text(ok("head -1 out.csv | cut -d, -f1-8"),
		    "command,mean,stddev,median,user,system,min,max");
	expect_within(ok("sed -n 2p out.csv"), "\"'=a,\"\"b\"\"\",");
	expect_text(ok("sed 2d out.csv | jq -Rsc --slurpfile json out.json 'split(\"\\n\")[:2] | "
		       "map(split(\",\")) | transpose | map(select(.[1] != \"\") | {(.[0]): (.[1] "
		       "| fromjson)}) | add | . as $row | "
		       "$json[0].results[1] | [.mean == $row.mean, .max == $row.max, .ratio_low == "
		       "$row.ratio_low, "
		       ".verdict == $row.verdict, $row.runs, "
		       "((.minor_faults | add / 3) - $row.minor_faults | fabs < 1e-6)]'"),
		    "[true,true,true,true,3,true]");
	expect_failure(run("onset compare --export-csv - --export-json /dev/stdout true"), 2,
		       "a file each");
	expect_failure(run("onset compare --export-csv no/out.csv 'touch ran'"), 1, "cannot write");
	ok("test ! -e ran");
}

Test(collector_compare, it_warns_of_outliers_and_of_what_is_left_running)
{
	expect_failure(run("onset compare -r 15 'test -e seen || { sleep 1; : >seen; }'"), 0,
		       "The first run was slow");
	expect_failure(run("mkfifo go; onset compare -r 1 'read line <go &'; echo >go"), 0,
		       "1 run left processes running");
}

Test(collector_compare, a_signal_stops_the_run_and_keeps_the_whole_rounds)
{
	const struct outcome outcome =
		run("echo $$ >onset.pid; exec " COMPARE_INTO_FILE
		    "-r 9 'echo >>log; test $(wc -l <log) -lt 3 "
		    "|| { sleep 60 & echo $! $$ >pids; kill $(cat onset.pid); wait; }'");

	expect_failure(outcome, 128 + SIGTERM, "stopped after 2 of 9 rounds");
	expect_text(exported("[.complete, (.results[0].times | length)]"), "[false,2]");
	expect_all_ended("pids");
}

Test(collector_compare, an_export_to_standard_output_is_whole_after_a_signal)
{
	const struct outcome outcome =
		run("echo $$ >onset.pid; exec onset compare --export-csv - -r 9 "
		    "'echo >>log; test $(wc -l <log) -lt 3 || { kill $(cat onset.pid); sleep 60; "
		    "}' >out.csv");

	expect_failure(outcome, 128 + SIGTERM, "stopped after 2 of 9 rounds");
	expect_text(ok("wc -l <out.csv"), "2");
}

Test(collector_compare, until_leaves_the_shutdown_out_and_needs_no_probe)
{
	build_server("");
	ok(COMPARE_INTO_FILE "-r 2 --until ready ./server './server daemon'");
	/* The shutdown maps 64 MiB. */
	expect_text(exported("[.results[] | .exit_codes[], (.max_rss_bytes | max < 3e7)] | unique"),
		    "[true,0]");
	ok("onset compare -r 2 --until-output listening ./server");
	expect_text(ok("wc -l <stopped"), "6");
	ok(COMPARE_INTO_FILE
	   "-r 2 --until ready 'test -z \"$LD_PRELOAD\" || exit; onset mark early; "
	   "sleep 60 & echo $! >>pids; sleep 0.05; onset mark ready; wait'");
	expect_text(exported(".results[0] | .min > 0.05 and .max < 50"), "true");
	expect_all_ended("pids");
	expect_failure(run("onset compare --until ready calls"), 1,
		       "ended before the mark \"ready\"");
	ok("onset compare -r 2 --until first 'marks-static few'");
	ok("onset compare -r 2 --until-output done 'calls fail'");
}

Test(collector_compare, a_parent_that_ends_at_the_mark_brings_its_peak_and_not_the_shutdown)
{
	build_server("");
	ok(COMPARE_INTO_FILE "-r 20 --until ready './server handover'");
	/* The parent maps 20 MiB, and the shutdown 64. */
	expect_text(exported(".results[0].max_rss_bytes | min > 2e7 and max < 3e7"), "true");
}

Test(collector_compare, progress_shows_on_a_terminal_only)
{
	require_program("script");
	expect_within(ok("TERM=xterm script -qec \"onset compare -r 4 'sleep 0.08'\" /dev/null"),
		      "of 4 runs");
	expect_text(ok("onset compare -r 4 'sleep 0.08' 2>&1 >/dev/null"), "");
}

/* The count of one run of a shell command. */
static double count_in(const char *command, struct counted_event event)
{
	struct timed_outcome outcome;
	struct launcher launcher;
	struct runner runner;
	struct error error;
	const struct timed_run run = { .launcher = &launcher,
				       .path = "/bin/sh",
				       .arguments = (char *[]){ "sh", "-c", (char *)command, NULL },
				       .counted = event };

	launcher_init(&launcher);
	cr_assert(!runner_open(&runner, &error) && !runner_time(&runner, &run, &outcome, &error),
		  "%s", error.message);
	runner_close(&runner);
	cr_assert_eq(outcome.status, 0);
	return outcome.measured.figures[FIGURE_INSTRUCTIONS];
}

Test(collector_compare, the_counter_covers_the_descendants_and_is_absent_where_unknown)
{
	const struct counted_event faults = { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS };
	double one, ten;

	cr_expect(isnan(count_in("true", (struct counted_event){ PERF_TYPE_SOFTWARE, 9999 })));
	require_fault_sampling();
	one = count_in("calls; true", faults);
	ten = count_in("for i in 1 2 3 4 5 6 7 8 9 10; do calls; done", faults);
	cr_expect(one > 40 && one < 400 && ten > one + 9 * 20, "%g and %g faults", one, ten);
}

Test(collector_compare, instructions_are_counted_where_the_processor_can)
{
	require_instruction_counter();
	ok(COMPARE_INTO_FILE "-r 3 'seq 10' 'seq 1000000'");
	expect_text(exported(".results | map(.instructions | max) | .[1] > .[0] + 1e6"), "true");
}
