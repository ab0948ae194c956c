/* What is prepared before the clock starts. */
#include "tests/support/adversity.h"

SHELL_SUITE(collector_head_start);

#define OWN_CACHE "export XDG_CACHE_HOME=$PWD/cache;"
#define LINKED "cp $TARGETS/calls-linked $TARGETS/libplugin.so .;"
#define WAITS "[.runs[].preparation_wait_ns] | add"
#define CACHED                                                                                     \
	"onset cache --json | jq -r '[.entries[].source | sub(\".*/\"; \"\")] | sort | join(\" "   \
	"\")'"

Test(collector_head_start, a_first_recording_waits_for_neither_its_program_nor_its_libraries)
{
	expect_failure(run(OWN_CACHE LINKED "onset record ./calls-linked"), 0,
		       "of one-time preparation; next");
	expect_text(query(WAITS), "0");
	expect_text(query(".processes[0] | steps"), "plugin_constructor constructor a b c");
}

Test(collector_head_start, a_library_that_is_rebuilt_under_an_unchanged_program_is_noticed)
{
	ok(OWN_CACHE LINKED "onset record ./calls-linked; cp $TARGETS/libplugin2.so libplugin.so;"
			    "onset record ./calls-linked 2>&1 | grep 'one-time preparation'");
	expect_text(query(WAITS), "0");
}

Test(collector_head_start, another_library_path_gives_other_libraries)
{
	ok(OWN_CACHE LINKED "onset record ./calls-linked; mkdir other; cp libplugin.so other;"
			    "LD_LIBRARY_PATH=other onset record ./calls-linked");
	expect_within(query("library(\"libplugin.so\").path"), "/other/");
	expect_text(query(WAITS), "0");
}

Test(collector_head_start, it_looks_through_shebangs_wrappers_and_the_lines_of_a_batch)
{
	static const char *const commands[] = { "./direct", "./through-env", "nice ./calls-linked",
						"-r 2 sh -c './calls-linked && calls'",
						"-j 2 --commands list" };

	ok(LINKED "echo \"#!$PWD/calls-linked\" >direct; echo '#!/usr/bin/env calls' >through-env;"
		  "chmod +x direct through-env; printf './calls-linked\\nfamily forked\\n' >list");
	for (size_t index = 0; index < sizeof(commands) / sizeof(*commands); index++) {
		run(OWN_CACHE "rm -rf cache trace.onset; onset record %s", commands[index]);
		cr_expect_str_eq(query("[(" WAITS "), any(.processes[]; steps | test(\"a b c\"))]"),
				 "[0,true]", "%s", commands[index]);
	}
}

Test(collector_head_start, only_what_the_run_will_arm_is_prepared)
{
	expect_text(ok(OWN_CACHE LINKED "echo 'if false; then threads; fi' >script;"
					"onset record -e none calls >out;"
					"onset record --modules 'libplug*' ./calls-linked >out;"
					"onset record --modules threads sh script;" CACHED),
		    "libplugin.so");
	ok(OWN_CACHE "onset record --modules 'libc.so.*' ./calls-linked");
	expect_text(query("[(" WAITS "), (library(\"libc.so.6\").armed > 0)]"), "[0,true]");
}

Test(collector_head_start, with_a_warm_cache_the_loader_is_not_asked)
{
	static const char *const trace = "ASAN_OPTIONS=detect_leaks=0 strace -f -e execve -o log "
					 "onset record ./calls-linked;";

	require_injection();
	ok(OWN_CACHE LINKED "%s grep -e --list log; %s lacks -e --list <log", trace, trace);
	/* A damaged list is made again. */
	ok(OWN_CACHE "truncate -s -3 cache/onset/.lists/*; %s grep -e --list log;"
		     "%s lacks -e --list <log",
	   trace, trace);
}

/* The preparation is stopped at its last step, so the signal is sure to come before its end. */
Test(collector_head_start, a_signal_ends_it_before_the_command_starts_and_keeps_the_old_trace)
{
	require_injection();
	ok(OWN_CACHE "onset record -e none calls; cp trace.onset before;"
		     "(for i in $(seq 3000); do compgen -G 'cache/onset/unfinished-*' && break; "
		     "sleep .01; done;"
		     "kill $(cat pid)) &\n"
		     "exits 143 " INJECT
		     "fdatasync:signal=STOP -f sh -c 'echo $$ >pid; exec onset record touch ran';"
		     "wait; cmp before trace.onset; test ! -e ran; test -z \"$(ls cache/onset)\"");
}
