/* What --cold does about data files, and about the launcher. */
#include "tests/support/prefetching.h"

SHELL_SUITE(collector_cold_data);

/* Its data file is not on its command line. */
static void write_application(void)
{
	place_reader("");
	ok("printf '#!/bin/sh\\nname=a; cat $name >/dev/null\\n' >app; chmod +x app");
}

Test(collector_cold_data, compare_evicts_data_and_counts_the_reads_of_the_launcher)
{
	write_application();
	ok(PREFETCH_WORDS "{ echo onset-prefetch 1; entry 0-1023 a; entry 0-1023 b; } >list;"
			  "onset compare --cold -r 3 --export-json out.json ./app "
			  "'onset-prefetch list true' 2>&1 | lacks 'left processes\\|static'");
	expect_text(exported("[.results[].read_bytes | min / 4194304 | floor]"), "[1,2]");
	expect_failure(run(WITHOUT_LEAK_CHECK "deny ptrace onset compare --cold -r 1 ./app"), 0,
		       "data files may have stayed warm");
}

Test(collector_cold_data, data_that_stays_in_memory_makes_a_run_partly_warm)
{
	struct outcome outcome;

	place_reader("");
	outcome =
		run("./reader $(for page in $(seq 0 1023); do echo touch a $page; done) "
		    "$(yes pause a 0 | head -n 300) & until grep -q '(reader) S' /proc/$!/stat && "
		    "[ $(grep -c /a$ /proc/$!/maps) = 1024 ]; do kill -0 $! || exit;"
		    "sleep .01; done; cp /bin/cat .;"
		    "onset compare --cold -r 1 './cat a'; kill $!");
	expect_failure(outcome, 0, "partly warm");
	expect_within(outcome.err, "/a: mapped by another process");
}

Test(collector_cold_data, record_evicts_the_data_of_the_command_line_and_of_a_list)
{
	static const char probe[] = "sh -c 'name=a; fincore -nro PAGES $name b' | xargs";

	write_application();
	ok("onset prefetch -o list ./app");
	expect_text(ok("cat a b >/dev/null; onset record -e none --cold %s", probe), "1024 0");
	expect_text(ok("cat a b >/dev/null; onset record -e none --evict list %s", probe), "0 0");
	expect_failure(run("onset record --evict a true"), 125, "it is no prefetch list");
}

/* The stand-in has the reader's name, and reads long after its run has ended. */
Test(collector_cold_data, record_waits_for_the_reader_of_an_earlier_run_before_it_evicts)
{
	place_reader("");
	ok("printf '#!/bin/sh\nsleep .2; cat a >/dev/null\n' >prefetch-reader; chmod +x "
	   "prefetch-reader;"
	   "echo 'if [ -e ran ]; then sleep .4; fincore -nro PAGES $1 >pages; else touch ran; "
	   "./prefetch-reader & "
	   "until grep -q ^prefetch /proc/$!/comm; do :; done; fi' >script;"
	   "onset record -e none --cold -r 2 sh script a");
	expect_text(ok("cat pages"), "0");
}

Test(collector_cold_data, a_recording_of_system_calls_learns_the_data_for_its_later_runs)
{
	struct outcome outcome;

	place_reader("");
	ok("echo 'fincore -nro PAGES $1 >>pages; cat $1 >/dev/null; echo >>written' >script;"
	   "cat a >/dev/null");
	outcome = run("NAME=a onset record -e syscalls --cold -r 2 sh -c 'sh script $NAME'");
	expect_failure(outcome, 0, "/a: not known until");
	cr_expect(!strstr(outcome.err, "/written"), "%s", outcome.err);
	expect_text(ok("xargs <pages"), "1024 0");
	expect_failure(run("onset record -e none --cold true"), 0, "--evict LIST evicts them");
}

/* Its reads are too far apart for the kernel to read ahead. */
Test(collector_cold_data, explain_advises_prefetch_only_for_a_cold_start_without_it)
{
	require_fault_sampling();
	place_reader("");
	ok("head -c 64M /dev/zero >a; sync a; app=\"./reader $(seq -f 'pread a %%g' 0 20 16000)\";"
	   "gain() { onset explain --json -r 2 \"$@\" $app | jq '[.advice[] | "
	   "select(.kind == \"prefetch\").gain_ns] | add // 0'; }; onset prefetch -o list $app;"
	   "test $(gain --cold --) -gt 1000000; test $(gain --) = 0;"
	   "test $(gain --cold -- onset-prefetch list) = 0");
}
