#include "tests/support/adversity.h"

SHELL_SUITE(collector_batch);

Test(collector_batch, every_run_keeps_its_own_processes)
{
	ok("onset record -r 40 -j 4 --weight 3 family forked");
	expect_text(query("[.samples, ([.runs[].weight] | unique), (.processes | group_by(.run) | "
			  "map([length, .[1].ppid == .[0].pid, .[0].start_ns, (.[1] | steps)]) | "
			  "unique)]"),
		    "[40,[3],[[2,true,0,\"child both\"]]]");
}

Test(collector_batch, jobs_really_run_at_once)
{
	ok("mkfifo meet; printf 'echo >meet\\ncat meet\\n' | onset record -j 2 --timeout 20 "
	   "--commands -");
}

Test(collector_batch, a_command_file_reads_as_people_save_it)
{
	expect_text(ok("printf '\\xef\\xbb\\xbfecho one\\r\\n\\r\\n  # no\\r\\n\\t \\necho two # "
		       "yes  \\r\\n"
		       "echo three\\\\ \\necho four' >list; onset record --commands list"),
		    "one\ntwo\nthree \nfour");
	expect_failure(run("echo echo | iconv -t utf-16 >list; onset record --commands list"), 125,
		       "list:1: the line has a NUL");
	expect_failure(run("printf 'true\\rtrue\\r' >list; onset record --commands list"), 125,
		       "list:1: there is a carriage return");
	expect_failure(run("echo '# none' >list; onset record --commands list"), 125,
		       "no commands");
}

Test(collector_batch, a_failed_run_fails_the_batch_and_the_others_still_run)
{
	expect_failure(run("printf 'calls fail\\ncalls\\n' | onset record -r 2 --commands -"), 1,
		       "2 of 4 runs failed, first: calls fail");
	expect_text(query("[images(\"calls\").exit_code]"), "[7,0,7,0]");
}

Test(collector_batch, a_timeout_ends_the_whole_run_and_keeps_its_trace)
{
	ok("onset record sh -c calls");
	expect_failure(run("onset record --timeout $MOMENT sh -c 'calls pause; true'"), 124,
		       "timed out");
	expect_text(query("images(\"calls\") | outline"),
		    "exec calls signal 15: constructor a b c");
	expect_failure(
		run("onset record --timeout $MOMENT sh -c 'trap \"\" TERM; calls pause; true'"),
		124, "");
	expect_text(query("images(\"calls\").signal"), "9");
}

Test(collector_batch, a_timeout_reaches_processes_without_a_pidfd_and_covers_wait_all)
{
	expect_failure(run("ulimit -n 24; onset record -e none --timeout $MOMENT sh -c "
			   "'for i in $(seq 20); do sleep 60 & done; wait'"),
		       124, "timed out");
	expect_text(
		query("[images(\"sleep\").end] | [length, any(. == \"exit\" or . == \"running\")]"),
		"[20,false]");
	expect_failure(run("onset record --wait-all --timeout $MOMENT sh -c 'sleep 60 &'"), 124,
		       "timed out");
}

Test(collector_batch, a_signal_stops_the_batch)
{
	expect_failure(run("onset record -r 100 sh -c 'kill -TERM $PPID; exec sleep 20'"), 128 + 15,
		       "stopped after 1 of 100 runs");
	expect_text(query("[(.runs | length), .unfinished_recordings]"), "[1,0]");
}

Test(collector_batch, many_spawners_lose_nothing_and_show_groups_them)
{
	ok("onset record -r 8 -j 8 sh -c 'for i in $(seq 250); do calls; done' >/dev/null");
	expect_text(query("[.lost_events, ([images(\"calls\") | outline] | [length, unique])]"),
		    "[0,[2000,[\"exec calls exit 0: constructor a b c\"]]]");
	ok("onset show | grep -E '^ +2,000 +0 +0( +[0-9.]+ m?s){4} +[0-9]+  /.*/calls$'");
	ok("test $(onset show | wc -l) -lt 30; test $(onset show --tree | wc -l) -gt 2000");
}

Test(collector_batch, a_storm_of_forks_that_starves_the_collector_loses_nothing)
{
	ok("ulimit -n 1024; onset record -e none -r 64 -j 64 bash -c 'for i in {1..200}; do (exit "
	   "3) & done; "
	   "wait'");
	expect_text(query("[.lost_processes, .lost_events, ([.processes[] | select(.probed and "
			  ".exit_code == 3)] | length)]"),
		    "[0,0,12800]");
	/* Says what became of any that is missing. */
	expect_text(query("[.processes[] | select(.probed and .end == \"exit\" | not)]"), "[]");
}

Test(collector_batch, pids_that_come_round_again_are_told_apart)
{
	/*
	 * In a pid namespace of its own, the test may choose the next pid. The collector's io_uring
	 * worker can start at any moment and take that pid, so the script goes on until it has
	 * four.
	 */
	require("unshare -Urpf --mount-proc sh -c 'echo 99 >/proc/sys/kernel/ns_last_pid'",
		"user namespaces");
	ok("cat >script <<'END'\n"
	   "last=0 repeats=0\n"
	   "for try in $(seq 50); do\n"
	   "  echo 499 >/proc/sys/kernel/ns_last_pid; calls-static fail & pid=$!\n"
	   "  wait $pid; echo \"$pid $?\" >>ends; sleep .3; sleep .3\n"
	   "  repeats=$((pid == last ? repeats + 1 : 1)) last=$pid\n"
	   "  [ $repeats != 4 ] || exit 0\n"
	   "done; exit 1\n"
	   "END\n"
	   "unshare -Urpf --mount-proc onset record sh script");
	expect_text(query("images(\"calls-static\") | \"\\(.pid) \\(.exit_code)\""),
		    ok("cat ends"));
	expect_text(query(".lost_events"), "0");
}

Test(collector_batch, many_wrappers_append_to_one_file)
{
	ok("for i in $(seq 24); do (onset record -q --append sh -c 'calls; sleep .05; calls') & "
	   "done; wait");
	expect_text(query("[(.runs | length), .unfinished_recordings, "
			  "([images(\"calls\") | steps] | length, unique)]"),
		    "[24,0,48,[\"constructor a b c\"]]");
}

Test(collector_batch, appending_goes_on_after_a_writer_died_at_any_point)
{
	ok("onset record -o whole calls; for size in 0 5 12 20 50 $(($(wc -c <whole) - 3)); do "
	   "head -c $size whole >trace.onset; onset record --append threads jump; "
	   "onset show --json --calls | grep -q step_landed; done");
	expect_text(query("[.unfinished_recordings, [.processes[] | steps]]"),
		    "[1,[\"constructor a b c\",\"jumper landed\"]]");
}

Test(collector_batch, progress_shows_on_a_terminal_only)
{
	require_program("/usr/bin/python3");
	require_injection();
	ok("/usr/bin/python3 $SOURCE/tests/tools/terminal.py progress");
	expect_text(ok("onset record -r 10 sleep 0.05 2>&1 | wc -l"), "1");
}
