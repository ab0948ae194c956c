/* The thread of each first call, from the probes to every view. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_call_threads);

#define BUILD_APP "cc -O2 -pthread $SOURCE/tests/targets/turns.c -o app "
#define COMPILED " -finstrument-functions $BUILD/libonset.a "
#define STEPS "[.processes[].calls[] | select(.name | startswith(\"step_\"))] | sort_by(.time_ns)"
#define TIDS STEPS " | .[] | \"\\(.name[5:]) \\(.tid)\""

/* Returns what the program itself said. */
static const char *record_turns(const char *flags)
{
	return ok(BUILD_APP "%s; onset record -q ./app", flags);
}

Test(collector_call_threads, each_call_has_the_id_that_its_thread_knows)
{
	static const char *const builds[] = { "", COMPILED, COMPILED "-static" };

	for (size_t index = 0; index < sizeof(builds) / sizeof(*builds); index++) {
		const char *truth = record_turns(builds[index]);

		expect_text(query(TIDS), truth);
	}
}

Test(collector_call_threads, the_main_thread_has_the_pid_also_in_a_pid_namespace)
{
	require("unshare -Urpf true", "pid namespaces");
	ok(BUILD_APP "; onset record -q unshare -Urpf ./app");
	expect_text(query("images(\"app\") | .pid as $pid | [.calls[] | select(.name | "
			  "startswith(\"step_\")) | if .tid == $pid then \"main\" else .tid end]"),
		    "[\"main\",2,3,2,\"main\",4,\"main\"]");
}

Test(collector_call_threads, a_thread_that_the_probe_could_not_ask_for_is_null)
{
	ok("onset record forger threaded");
	expect_text(query(".processes[0] | .pid as $pid | [.calls[] | select(.name | "
			  "startswith(\"step_\")) | if .tid == $pid then \"main\" else .tid end]"),
		    "[77,null,\"main\"]");
	expect_text(ok("onset show --calls | awk '/step_/ { print $3 }' | head -n 2 | xargs"),
		    "77 ?");
}

Test(collector_call_threads, merges_cuts_and_samples_keep_them)
{
	const char *truth = record_turns(COMPILED);

	ok("mv trace.onset turns; onset merge $SOURCE/tests/data/version-3.onset turns");
	expect_text(query(".processes |= map(select(program == \"app\")) | " TIDS), truth);
	expect_text(query("[.processes[] | select(program != \"app\").calls[].tid] | unique"),
		    "[null]");
	ok("onset merge --module app --temporal-profile-max-trace-length=7 "
	   "--temporal-profile-trace-reservoir-size=1 turns turns");
	expect_text(query(TIDS), ok("head -n 3 <<<'%s'", truth));
	truth = ok("onset record -q --temporal-profile-trace-reservoir-size=1 ./app");
	expect_text(query(TIDS), truth);
}

Test(collector_call_threads, files_from_before_they_were_recorded_have_none)
{
	expect_text(ok("for old in $SOURCE/tests/data/version-*.onset; do onset show --json "
		       "--calls $old; done | jq -sc '[.[].processes[].calls[] | [has(\"tid\"), "
		       ".tid]] | unique'"),
		    "[[true,null]]");
}

Test(collector_call_threads, show_names_them_only_in_an_image_that_has_several)
{
	const char *truth = record_turns(COMPILED);

	expect_text(ok("onset show --calls | awk '$4 ~ /^step_/ { print substr($4, 6), $3 }'"),
		    ok("grep -v ^forked <<<'%s'", truth));
	ok("onset show --calls | grep 'ms   step_forked'");
}

Test(collector_call_threads, the_exports_and_the_page_have_them)
{
	const char *truth = ok("sort <<<'%s'", record_turns(COMPILED));
	const char *pids = query("[.processes[].pid] | join(\"|\")");

	ok("onset export --format csv -o ./; onset export --format chrome -o chrome.json");
	expect_text(ok("head -qn 1 calls.csv events.csv | sed 's/.*,//' | xargs"), "thread thread");
	expect_text(ok("sed -n 's/.*,\"step_\\([a-z_]*\\)\",.*,/\\1 /p' calls.csv | sort"), truth);
	expect_text(ok("sed -n 's/.*,\"step_\\([a-z_]*\\)\",.*,/\\1 /p' events.csv | sort"), truth);
	expect_text(
		ok("jq -r '.traceEvents | INDEX(.[] | select(.name == \"thread_name\"); .tid) "
		   "as $tracks | .[] | select(.name | startswith(\"step_\")) | "
		   "\"\\(.name[5:]) \\($tracks[.tid | tostring].args.name)\"' chrome.json | sort"),
		ok("sed -E 's/ (%s)$/ first calls/; s/ ([0-9]+)$/ first calls of thread \\1/' "
		   "<<<'%s'",
		   pids, truth));
	expect_text(ok("onset report -o - | sed -n 's/^<script type=\"application.json\" "
		       "id=\"data\">//p' | jq -r '.texts as $texts | .sides[0].functions.rows[] | "
		       "\"\\($texts[.name]) \\(.thread)\"' | sed -n 's/^step_//p' | sort"),
		    ok("sed -E 's/ (%s)$/ 0/' <<<'%s'", pids, truth));
}
