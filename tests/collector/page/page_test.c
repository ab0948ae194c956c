/* The file that `onset report` writes, and its data. browser_test.c checks how that is drawn. */
#include "tests/support/pictures.h"

SHELL_SUITE(collector_page);

/* A jq filter over the first file's data, in which `text` resolves a text's number. */
static const char *data(const char *filter)
{
	return ok("sed -n 's/^<script type=\"application.json\" id=\"data\">//p' onset-report.html "
		  ">data.json; jq -cr '.texts as $texts | def text: $texts[.]; .sides[0] | %s' "
		  "data.json",
		  filter);
}

Test(collector_page, it_writes_one_page_and_says_where)
{
	ok("onset record calls");
	expect_failure(run("onset report"), 0, "wrote onset-report.html");
	ok("onset report -o - | cmp - onset-report.html");
	expect_text(ok("grep -o 'https\\?:[^ ]*' onset-report.html"),
		    "http://www.w3.org/2000/svg';");
	expect_within(ok("grep Content-Security-Policy onset-report.html"), "default-src 'none'");
	expect_failure(run("onset report a b c"), 2, "one file, or a before and an after");
}

Test(collector_page, no_result_replaces_a_trace_whatever_its_name)
{
	static const char *const commands[] = { "report -o", "export --format csv -o", "order -o",
						"compare true --export-json", NULL };

	ok("onset record calls; onset record calls; onset merge --binary -o profile trace.onset; "
	   "cksum trace.onset.old profile >sums");
	for (const char *const *command = commands; *command; command++) {
		expect_failure(run("onset %s trace.onset.old", *command), 1, "looks like a trace");
		expect_failure(run("onset %s profile", *command), 1, "looks like a trace");
	}
	ok("cksum trace.onset.old profile | cmp sums; onset report -o page; onset report -o page");
}

Test(collector_page, a_name_cannot_turn_its_line_around)
{
	ok("onset record -e none onset mark $'a\\xe2\\x80\\xaeb\\xe2\\x81\\xa7c\\xe2\\x80\\xa6'");
	expect_within(ok("onset show"), "a\\xe2\\x80\\xaeb\\xe2\\x81\\xa7c\u2026");
	expect_within(ok("onset export --format csv"), "a\\xe2\\x80\\xaeb\\xe2\\x81\\xa7c\u2026");
}

Test(collector_page, a_failure_costs_neither_the_output_nor_an_input)
{
	static const char *const commands[] = { "report", "export --format chrome",
						"export --format csv" };

	ok("onset record calls; cp trace.onset other.onset; ln -s trace.onset link; echo old >out;"
	   "echo junk >junk");
	for (size_t index = 0; index < sizeof(commands) / sizeof(*commands); index++) {
		const char *command = commands[index];

		expect_failure(run("onset %s -o out junk", command), 1, "junk: not an onset trace");
		expect_failure(run("onset %s -o link", command), 1, "would overwrite this input");
		expect_failure(run("onset %s -o link - <trace.onset", command), 1, "this input");
		expect_failure(run("onset %s -o other.onset", command), 1, "looks like a trace");
		expect_failure(run("onset %s -o ''", command), 1, "name is empty");
		expect_failure(run("onset %s -o /dev/full", command), 1, "No space left");
		expect_failure(run("onset %s -o no/folder", command), 1, "no/folder: cannot write");
		expect_failure(run("set -o pipefail; (ulimit -f 0; onset %s -o out 2>&1) | cat >&2",
				   command),
			       1, "out: cannot write: File too large");
	}
	expect_text(ok("cmp trace.onset other.onset; echo $(cat out; ls)"),
		    "old junk link other.onset out trace.onset");
}

Test(collector_page, hostile_names_stay_inside_the_data)
{
	record_hostile_names();
	ok("onset report");
	expect_plain_text("onset-report.html");
	expect_text(ok("grep -oE '</?script|<img|<!--' onset-report.html | xargs"),
		    "<script </script <script </script");
	expect_text(data(".timelines.rows[0].images.rows[].marks[][0] | text"), HOSTILE_NAME_SPELT);
}

Test(collector_page, the_map_of_calls_has_the_pages_that_nm_gives)
{
	ok("onset record --modules regions regions nested; onset report;"
	   "onset show --json --calls | jq -r '.processes[0].calls[].name' >called");
	expect_text(
		data(".maps.calls.rows[0].cells[][0]"),
		ok("nm -S $TARGETS/regions | grep -wFf called | while read at size type name; do "
		   "if [[ $type = [tT] ]]; then "
		   "seq $((0x$at / 4096)) $(((0x$at + 0x$size - 1) / 4096)); fi; done | sort -nu"));
}

Test(collector_page, faults_agree_with_onset_faults_in_tables_charts_and_maps)
{
	const char *minor;

	require_fault_sampling();
	ok("onset record -e faults pages known; onset report");
	minor = ok("onset faults --json | jq -c '[.minor, .minor, .minor]'");
	expect_text(data("[.faults.minor, ([.faults.sections.rows[].minor] | add),"
			 "([.timelines.rows[0].charts.faults.rates[0].bursts[][1]] | add)]"),
		    minor);
	expect_text(data("[.maps.faults.rows[0].cells[][3] | select(. and text == \"zeros\")] | "
			 "length"),
		    "1000");
	expect_text(data(".faults.advice.rows[].text | text"),
		    ok("onset faults --json | jq -r '.advice[].text'"));
	expect_text(data("[.calls, .timelines.rows[0].charts.calls.rates]"), "[null,null]");
}

Test(collector_page, the_answer_and_the_path_agree_with_onset_explain)
{
	ok("onset explain --json -r 3 -- sh -c 'sleep 0.1; causes constructor sleep' >json; onset "
	   "report");
	expect_text(data(".answer | [.wall, .states, (.advice.rows | map(.text | text))]"),
		    ok("jq -c '[.wall_ns, .by_state, (.advice | map(.text))]' json"));
	expect_text(
		data(".answer.wall as $wall | [(.answer.causes.rows | map(.time) | add) == $wall,"
		     "(.flames.path.rows | map(select(.[0] == null)[1]) | add / $wall | . > 0.95 "
		     "and . < 1.05)]"),
		"[true,true]");
	expect_text(data(".timelines.rows | map(.path.rows as $path | [0, $path[].end] == "
			 "[$path[].start, $path[-1].end] and ([.images.rows[].on_path] | add) == "
			 "$path[-1].end)"),
		    "[true,true,true]");
}

Test(collector_page, work_that_nobody_waited_for_is_only_in_the_flame_of_all_samples)
{
	require_fault_sampling();
	ok("onset record -e time --wait-all sh -c "
	   "'(sleep 0.1; causes constructor copies) & causes constructor loop'; onset report");
	expect_text(
		data("def time($name): [.rows[] | select(.[3] and (.[3] | text | test($name)))[1]] "
		     "| add // 0;"
		     ".flames | [(.path, .cpu | time(\"^planted_loop$\") | . > 2e8 and . < 4e8),"
		     "(.path, .cpu | time(\"^planted_copies\") > 2e7)]"),
		"[true,true,false,true]");
}

Test(collector_page, a_wait_for_a_preparation_is_onset_s_own_on_the_path)
{
	ok("cp $(command -v bash) .; XDG_CACHE_HOME=$PWD/cache onset record -e calls,waits -- "
	   "sh -c 'name=bash; ./$name -c true; true'; onset report");
	expect_text(data(".timelines.rows[0].path.rows | map(select(.state == \"onset\") | .end - "
			 ".start) | add > 1e6"),
		    "true");
}

Test(collector_page, a_long_path_is_joined_to_the_limit_and_stays_whole)
{
	require_fault_sampling();
	ok("onset record -q -e waits causes constructor naps 2>/dev/null; onset report");
	expect_text(data(".timelines.rows[0].path | [.total > 12000, (.rows | length <= 12002), "
			 "(.rows | map(.steps) | add) == .total, [0, .rows[].end] == "
			 "[.rows[].start, .rows[-1].end]]"),
		    "[true,true,true,true]");
}

Test(collector_page, of_many_runs_it_draws_the_median_the_extremes_and_a_failure)
{
	ok("{ yes true | head -n 40; echo false; yes 'sleep .01' | head -n 20; } >list;"
	   "exits 1 onset record -q --commands list; onset report");
	expect_text(data(".duration as $all | .timelines | [.total, (.rows | length <= 12,"
			 "first.duration == $all.least, last.duration == $all.most,"
			 "map(select(.is_median).duration) == [$all.median], any(.has_failed))]"),
		    "[61,true,true,true,true,true]");
}

Test(collector_page, a_process_that_a_signal_ended_has_failed)
{
	ok("exits 137 onset record calls kill; onset report");
	expect_text(data(".timelines.rows[0].images.rows[0].has_failed"), "true");
}

Test(collector_page, of_many_regions_it_draws_the_longest_and_counts_all)
{
	ok("onset record --counters none sh -c 'regions paced 50000; regions nested'; onset "
	   "report");
	expect_text(data(".timelines.rows[0] | [.span_count, ([.images.rows[].spans[][0] | text] | "
			 "length, (map(select(. != \"g/tick\")) | length))]"),
		    "[50007,24000,7]");
	expect_text(data(".regions.rows[] | select(.name | text == \"g/tick\").count"), "50000");
}

Test(collector_page, two_files_of_100000_processes_fit_in_10_mb_whatever_their_names)
{
	write_crowd("crowd", 100000);
	ok("onset report crowd crowd; test $(wc -c <onset-report.html) -le 10000000");
	expect_text(data("[.processes, .functions.total, (.timelines.rows[0] | .images.total,"
			 "(.images.rows | length + .[0].hidden.count), "
			 "([.charts.calls.rates[0].bursts[][1]] | add))]"),
		    "[100001,30000,100001,100001,100000]");
	expect_within(data(".timelines.rows[0].images.rows[] | select(.has_failed).name | text"),
		      CROWD_FAILURE " ");
}

Test(collector_page, a_flood_of_one_mark_does_not_hide_a_later_one)
{
	ok("onset record sh -c 'marks steady; onset mark ready'; onset report");
	expect_text(data("[.timelines.rows[0].images.rows[].marks[][0] | text] | "
			 "[length <= 6000, unique]"),
		    "[true,[\"ready\",\"tick\"]]");
}
