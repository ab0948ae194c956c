/* A wait for preparation is onset's own time in every view. */
#include "tests/support/adversity.h"

SHELL_SUITE(collector_delays);

/*
 * Every preparation is made to take 0.5 s longer. A shell script starts the programs, so that onset
 * cannot see them coming.
 */
static void record_with_slow_preparation(const char *options, const char *script)
{
	require_injection();
	ok("export XDG_CACHE_HOME=$PWD/cache; echo '%s' >script; onset prepare sh onset "
	   "loader;" INJECT "fdatasync:delay_enter=500000 -f -b execve onset record %s sh script",
	   script, options);
}

static uint64_t number(const char *text)
{
	return strtoull(text, NULL, 10);
}

#define AT_LEAST_THE_DELAY " >= 500000000"

Test(collector_delays, the_tree_gives_it_to_onset_for_the_process_and_its_ancestors)
{
	record_with_slow_preparation("", "calls; :");
	expect_text(query("[.runs[0], .processes[0], images(\"calls\") | .preparation_delay_ns] | "
			  "[(unique | length), .[0]" AT_LEAST_THE_DELAY "]"),
		    "[1,true]");
	expect_text(query("[.processes[] | .preparation_wait_ns > 0]"), "[false,false,true]");
	expect_text(ok("onset show | grep -c 's of waiting for onset)$'"), "2");
	expect_text(ok("onset show | awk '$NF == \"calls\" && /exit/ { print $3, $4 }'"),
		    ok("printf '%%.2f ms' %s", query("images(\"calls\") | (.end_ns - .start_ns - "
						     ".preparation_delay_ns) / 1e6")));
	expect_text(ok("onset show --programs | awk '/\\/calls$/ { print $4, $5; exit }'"),
		    ok("onset show | awk '$NF == \"calls\" && /exit/ { print $3, $4 }'"));
}

Test(collector_delays, a_sibling_that_ran_before_is_not_delayed_and_waits_at_once_count_once)
{
	record_with_slow_preparation("", "sh -c :; calls & calls; wait");
	expect_text(query("[images(\"dash\", \"bash\") | .preparation_delay_ns > 0]"),
		    "[true,false]");
	expect_text(query(".runs[0] | .preparation_delay_ns < .preparation_wait_ns"), "true");
	expect_text(query("all(.processes[]; .preparation_delay_ns <= .end_ns - .start_ns)"),
		    "true");
}

Test(collector_delays, the_exports_place_it_and_no_phase_includes_it)
{
	uint64_t wait_ns;

	require_fault_sampling();
	record_with_slow_preparation("-e calls,faults", "loader opens libplugin.so; :");
	wait_ns = number(query("images(\"loader\").preparation_wait_ns"));
	ok("onset merge -o merged.onset trace.onset; onset export --format chrome -o t.json "
	   "merged.onset");
	expect_text(ok("jq -r '.traceEvents[] | select(.cat == \"onset\") | .name' t.json"),
		    "onset prepares libplugin.so");
	ok("jq -e '[.traceEvents[] | select(.cat == \"onset\")][0] as $wait | "
	   "[.traceEvents[] | select(.cat == \"phase\" and .pid == $wait.pid)] | all(.[]; "
	   ".ts + .dur < $wait.ts + 0.01 or .ts > $wait.ts + $wait.dur - 0.01)' t.json");
	cr_expect_eq(number(ok("onset export --format csv --table preparations | awk -F, "
			       "'NR == 2 { print $NF }'")),
		     wait_ns);
	cr_expect_eq(number(ok("onset export --format csv --table processes | awk -F, "
			       "'NR == 2 { print $19 }'")),
		     wait_ns);
	cr_expect_eq(number(ok("onset export --format csv --table functions | awk -F, "
			       "'/^\"step_plugin_work/ { print $NF }'")),
		     number(query("images(\"loader\") | (.calls[] | select(.name == "
				  "\"step_plugin_work\").time_ns) - .start_ns")) -
			     wait_ns);
}

Test(collector_delays, timers_and_diff_leave_it_out_of_the_spans_around_it)
{
	uint64_t whole_ns;

	record_with_slow_preparation("", "onset span outer -- onset span inner -- regions nested");
	whole_ns = number(ok("onset export --format csv --table regions | awk -F, "
			     "'$7 == \"\\\"outer\\\"\" && !$5 { print $11 }'"));
	ok("onset timers --format json >timers.json");
	cr_expect_eq(
		number(ok("jq '.preparation_delay_ns + (.regions[] | select(.name == \"outer\" "
			  "and .group != \"g\").wall_ns)' timers.json")),
		whole_ns);
	cr_expect_eq(number(ok("jq '.preparation_delay_ns + .self_ns' timers.json")), whole_ns);
	ok("jq -e '.preparation_delay_ns" AT_LEAST_THE_DELAY "' timers.json");
	expect_failure(run("onset timers"), 0, "leave out waits for onset");
	expect_within(ok("onset diff trace.onset trace.onset"), "which is left out");
}

Test(collector_delays, a_region_around_dlopen_loses_it_and_a_busy_thread_does_not)
{
	ok("cat >app.c <<'END'\n"
	   "#include <dlfcn.h>\n#include <onset.h>\n#include <pthread.h>\n#include <unistd.h>\n"
	   "static _Atomic int has_begun, is_done;\n"
	   "static void *work(void *unused) { ONSET_REGION(\"busy\", 0, 0, 0, 1);\n"
	   "  while (!is_done) { ONSET_ACTIVITY(\"step\"); has_begun = 1; usleep(9000); } return "
	   "0; }\n"
	   "int main(int count, char **words) { pthread_t thread;\n"
	   "  pthread_create(&thread, 0, work, 0); while (!has_begun) usleep(100);\n"
	   "  { ONSET_REGION(\"opens\", 0, 0, 0, 1); dlopen(words[1], RTLD_NOW); }\n"
	   "  is_done = 1; return pthread_join(thread, 0); }\nEND\n"
	   "cc app.c -I$SOURCE/probe $BUILD/libonset.a -pthread -ldl -o app;"
	   "XDG_CACHE_HOME=$PWD/cache onset prepare ./app");
	record_with_slow_preparation("", "./app $TARGETS/libplugin.so");
	expect_text(ok("onset export --format csv --table regions | awk -F, "
		       "'NR > 1 && !$8 { print $7, ($NF" AT_LEAST_THE_DELAY
		       "), ($12 + $NF <= $11) }' | sort"),
		    "\"busy\" 0 1\n\"opens\" 1 1");
}

/* The preparation stops for good at its last step, and the script kills the waiting process. */
Test(collector_delays, a_wait_that_its_process_does_not_survive_is_still_onset_s)
{
	require_injection();
	ok("export XDG_CACHE_HOME=$PWD/cache; onset prepare bash sleep; cat >script <<'END'\n"
	   "calls & for ((i = 0; i < 3000; i++)); do compgen -G 'cache/onset/unfinished-*' && "
	   "break;"
	   "sleep .01; done; sleep .5; kill -9 $!; wait; :\nEND\n" INJECT
	   "fdatasync:signal=STOP -f -b execve onset record bash script");
	expect_text(query("images(\"calls\") | [.signal, .preparation_wait_ns" AT_LEAST_THE_DELAY
			  ", .preparation_delay_ns == .preparation_wait_ns]"),
		    "[9,true,true]");
}

Test(collector_delays, the_report_s_median_leaves_it_out)
{
	record_with_slow_preparation("", "calls; :");
	ok("onset report -o page.html");
	cr_expect_eq(
		number(ok("grep -o '\"duration\":{\"median\":[0-9]*' page.html | cut -d: -f3")),
		number(query("([.processes[].end_ns] | max) - .runs[0].preparation_delay_ns")));
}
