#include "tests/support/pictures.h"

SHELL_SUITE(collector_export);

#define READER_PREFIX "\"$SOURCE/build/trace-reader\""
#define FAMILY "sh -c 'onset span build -- regions nested; marks few; regions spans; true'"

/* A jq filter over the events, in which $show is what `onset show` gives. */
static const char *chrome(const char *filter)
{
	return ok(
		"onset export --format chrome -o out.json; onset show --json --calls >show.json;"
		"jq -cr --slurpfile shows show.json '$shows[0] as $show | def ns: . * 1000 | round;"
		"def of($category): map(select(.cat == $category)); .traceEvents | %s' out.json",
		filter);
}

/* A jq filter over the table's rows, as Python's reader sees them. */
static const char *csv(const char *table, const char *filter)
{
	return ok(
		"onset export --format csv --table %s -o out.csv; python3 -c 'import csv, json; "
		"rows = list(csv.DictReader(open(\"out.csv\", encoding=\"utf-8\"), strict=True)); "
		"assert all(None not in [*row, *row.values()] for row in rows); "
		"print(json.dumps(rows))' >rows.json; jq -cr '%s' rows.json",
		table, filter);
}

Test(collector_export, chrome_has_every_image_mark_and_call_to_the_nanosecond)
{
	ok("onset record " FAMILY);
	expect_text(
		chrome("[(of(\"process\") | map(select(.args.end) | [.pid, (.ts, .dur | ns)]) | "
		       "sort) "
		       "== ([$show.processes[] | [.pid, .start_ns, .end_ns - .start_ns]] | sort),"
		       "(of(\"mark\") | map([.name, (.ts | ns)]) | sort) == "
		       "([$show.processes[].marks[] | [.name, .time_ns]] | sort),"
		       "(of(\"call\") | map([.args.symbol // .name, (.ts | ns)]) | sort) == "
		       "([$show.processes[].calls[] | [.name, .time_ns]] | sort),"
		       "(of(\"call\") | length > 50)]"),
		"[true,true,true,true]");
}

Test(collector_export, the_engine_of_devtools_reads_the_tracks_nesting_and_links)
{
	require("test -d " READER_PREFIX "/node_modules/@paulirish && command -v node",
		"the reader that scripts/install-trace-reader installs");
	ok("onset record " FAMILY "; onset export --format chrome >out.json;"
	   "node \"$SOURCE/tests/tools/read-chrome.mjs\" " READER_PREFIX " out.json >read.json");
	expect_text(ok("jq -cr '[.processes[] | select(.name == \"regions\") | [.threads[].name] | "
		       "sort]' read.json"),
		    "[[\"first calls\",\"main thread\",\"process\"],"
		    "[\"first calls\",\"main thread\",\"main thread (overlapping)\",\"process\"]]");
	expect_text(
		ok("jq -cr '.. | objects | select(.name == \"outer\") | "
		   "[.children[] | .name + \">\" + .children[].name] + [.dur >= 31000]' read.json"),
		"[\"inner>hashing\",\"inner>hashing\",\"inner>hashing\",true]");
	expect_text(ok("jq -c '.links | sort' read.json"),
		    query("[.processes[1:][] | [.ppid, .pid]] | unique"));
	expect_text(ok("jq '[.. | objects | select(.cat == \"call\")] | length' read.json"),
		    query("[.processes[].calls[]] | length"));
}

Test(collector_export, runs_with_the_same_pids_stay_apart_and_one_can_be_picked)
{
	ok("onset record -o one marks few; onset merge one one");
	expect_text(chrome("map(select(.name == \"process_name\")) | "
			   "[(map(.pid) | unique | length), (map(.args.name) | unique)]"),
		    "[4,[\"marks (run 0)\",\"marks (run 1)\"]]");
	expect_text(ok("onset export --format csv --run 1 | cut -d, -f1 | uniq"), "run\n1");
	expect_failure(run("onset export --format chrome --run 2"), 1, "there is no run 2");
}

Test(collector_export, the_images_of_one_run_keep_their_numbers)
{
	ok("onset record -r 3 " FAMILY "; onset export --format csv -o all/;"
	   "onset export --format csv --run 1 -o one/");
	ok("for table in events processes regions; do grep ^1, all/$table.csv >expected; "
	   "tail -n +2 one/$table.csv | cmp - expected; done");
}

Test(collector_export, faults_add_up_to_those_of_onset_faults)
{
	const char *minor;

	require_fault_sampling();
	ok("onset record -e faults pages known");
	minor = ok("onset faults --json | jq .minor");
	expect_text(chrome("map(select(.name == \"minor faults\") | .args.count) | "
			   "if . == [range(1; length + 1)] then length else . end"),
		    minor);
	expect_text(chrome("of(\"phase\") | map(.name)[:3]"),
		    "[\"loader\",\"constructors\",\"main\"]");
	expect_text(csv("processes", ".[0].minor_faults + .[0].calls"), minor);
	expect_text(csv("events", "map(select(.event == \"minor_fault\")) | length"), minor);
	expect_text(csv("faults",
			"map(select(.symbol == \"zeros\") | [.section, .phase, .code_symbol]) "
			"| [length, unique]"),
		    "[1000,[[\".bss\",\"main\",\"touch\"]]]");
}

Test(collector_export, a_wait_has_its_state_call_subject_and_stack)
{
	ok("mkfifo fifo; { sleep 0.5; echo; } >fifo & "
	   "onset record -e waits sh -c 'read -r line <fifo; causes destructor sleep'; wait");
	expect_text(
		csv("waits",
		    "map(select(.stack | test(\";planted_sleep;\")) | [.event, .name]) | unique"),
		"[[\"sleeping\",\"clock_nanosleep\"]]");
	expect_text(csv("waits", "any(.name == \"read\" and (.subject | endswith(\"/fifo\")))"),
		    "true");
	expect_text(chrome("of(\"state\") | [all(.name != \"\"), (map(select(.args.stack // \"\" | "
			   "test(\";planted_sleep;\")) | .args.event) | unique), "
			   "any(.args.description // \"\" | endswith(\"/fifo\"))]"),
		    "[true,[\"sleeping\"],true]");
}

Test(collector_export, both_formats_have_every_sample_with_its_stack)
{
	require_fault_sampling();
	ok("onset record -e cpu causes constructor loop");
	expect_text(csv("cpu", "map(select(.stack | test(\";planted_loop\"))) | length > 600"),
		    "true");
	expect_text(chrome("of(\"sample\") | map([.args.event, .args.stack // \"\"]) | sort | "
			   "tojson | @base64"),
		    csv("cpu", "map([.event, .stack]) | sort | tojson | @base64"));
}

Test(collector_export, what_follows_the_destructors_is_a_phase_of_its_own)
{
	require_fault_sampling();
	/* The last flush comes after every destructor, and is the last code that can set a mark. */
	ok("echo '#include <onset.h>\n#include <stdio.h>\n#include <unistd.h>\n"
	   "ssize_t flush(void *c, const char *b, size_t n) { onset_mark(\"flush\"); return n; }"
	   "__attribute__((destructor)) void leave(void) { onset_mark(\"leave\"); }"
	   "int main(int n, char **a) { if (n > 1) _exit(0);"
	   "fputc(0, fopencookie(0, \"w\", (cookie_io_functions_t){ .write = flush })); }' | "
	   "cc -D_GNU_SOURCE -I$SOURCE/probe -xc - -xnone $BUILD/libonset.a -o app;"
	   "onset record -e faults -o first ./app; onset merge first");
	expect_text(chrome("of(\"phase\") as $phases | of(\"mark\") | map(.ts as $time | .name, "
			   "($phases | map(select(.ts <= $time)) | last.name)) | join(\" \")"),
		    "leave destructors flush exit");
	ok("onset record -e faults ./app at-once");
	expect_text(chrome("of(\"phase\") | map(.name) | join(\" \")"),
		    "loader constructors main exit");
}

Test(collector_export, csv_tables_agree_with_show_and_timers)
{
	ok("onset record " FAMILY);
	expect_text(csv("calls", "map([.name, (.image, .address, .time_ns | tonumber)])"),
		    query("[.processes | keys[] as $image | .[$image].calls[] | "
			  "[.name, $image, .address, .time_ns]]"));
	expect_text(csv("processes", "map([(.pid, .start_ns | tonumber), .minor_faults])"),
		    query("[.processes[] | [.pid, .start_ns, \"\"]]"));
	expect_text(csv("events", "map(.event) | unique"),
		    "[\"activity\",\"call\",\"exec\",\"fork\",\"mark\",\"region\"]");
	expect_text(csv("marks", "map(.name)[0]"), "first");
	expect_text(csv("functions", "map(select(.name == \"main\") | "
				     "select(.module | endswith(\"/regions\")).traces)"),
		    "[\"2\"]");
	expect_text(
		csv("regions",
		    "group_by(.name) | map([.[0].name, (map(.self_ns | tonumber) | add)])"),
		ok("onset timers --format json | jq -c '[.regions[] | [.name, .self_ns]] | sort'"));
	expect_text(csv("regions", "map(select(.name == \"build\") | [.program, .thread])"),
		    "[[\"onset\",\"\"]]");
}

Test(collector_export, a_folder_gets_every_table)
{
	ok("onset record calls; onset export --format csv -o tables/");
	expect_text(ok("echo $(ls tables)"),
		    "calls.csv cpu.csv events.csv faults.csv functions.csv imports.csv loading.csv "
		    "marks.csv "
		    "not_reset.csv "
		    "preparations.csv processes.csv regions.csv syscalls.csv waits.csv");
	ok("onset export --format csv | cmp - tables/events.csv");
}

Test(collector_export, hostile_names_stay_text)
{
	record_hostile_names();
	expect_text(csv("events", "map(select(.name | startswith(\"\\u0027=\")) | .event) | sort"),
		    "[\"activity\",\"call\",\"mark\",\"region\"]");
	expect_text(csv("marks", ".[0].name"), "'" HOSTILE_NAME_SPELT);
	ok("onset export --format csv -o tables/; cat tables/* >all.csv");
	expect_plain_text("all.csv");
	ok("lacks -E '(^|,)\"?[=+@]' <all.csv");
	expect_text(chrome("map(select(.name_hex == ($show.processes[].marks[].name_hex)) | .cat) "
			   "| sort"),
		    "[\"activity\",\"call\",\"mark\",\"region\"]");
	expect_plain_text("out.json");
}

Test(collector_export, every_start_of_a_formula_is_disarmed)
{
	ok("onset record sh -c 'for name in +1 -1 @A1 \" =1\" \"\t=1\" a=1; do "
	   "onset mark -- \"$name\"; done'");
	expect_text(csv("marks", "map(.name) | join(\" \")"), "'+1 '-1 '@A1 ' =1 \\x09=1 a=1");
}

Test(collector_export, an_llvm_profile_has_an_order_but_no_times)
{
	ok("cp $SOURCE/tests/data/llvm-18.profdata trace.onset");
	expect_text(csv("events", "[.[2].name, (map(.pid, .address, .time_ns) | unique)]"),
		    "[\"main\",[\"\"]]");
	expect_text(csv("functions", ".[2] | [.name, .position, .time_ns]"),
		    "[\"main\",\"3\",\"\"]");
	expect_failure(run("onset export --format chrome"), 1, "nothing in it has times");
	ok("onset record -o own calls; onset merge -o both.onset own trace.onset");
	expect_failure(run("onset export --format chrome both.onset"), 0, "left out 1 trace");
}

Test(collector_export, what_the_trace_lacks_is_said)
{
	ok("deny ptrace onset record calls-static");
	expect_failure(run("onset export --format csv"), 0, "the trace is incomplete");
	expect_within(chrome("of(\"process\")[0].args.unprobed_reason"), "static");
	expect_text(csv("processes", ".[0] | [.calls, (.unprobed_reason | test(\"static\"))]"),
		    "[\"\",true]");
}

Test(collector_export, a_whole_run_is_not_blamed_for_the_gaps_of_another)
{
	ok("onset record calls; deny ptrace onset record --append calls-static");
	expect_text(ok("onset export --format csv --run 0 2>&1 >table"), "");
	expect_failure(run("onset export --format csv --run 1"), 0, "the trace is incomplete");
}

Test(collector_export, the_event_of_a_program_that_still_runs_has_no_duration)
{
	ok("mkfifo fifo; onset record --until-output ready sh -c 'echo ready; read -r line <fifo'");
	expect_text(query(".processes[0].end_ns"), "null");
	expect_text(csv("events", ".[0] | [.event, .duration_ns]"), "[\"exec\",\"\"]");
}

Test(collector_export, a_trace_without_processes_is_not_called_a_profile)
{
	ok("onset record -o whole calls; head -c 150 whole >trace.onset");
	expect_failure(run("onset export --format chrome"), 1, "it has no processes");
}

Test(collector_export, a_table_that_was_not_recorded_names_its_flag)
{
	ok("onset record calls; onset record -e none -o none calls");
	expect_failure(run("onset export --format csv --table faults"), 0, "-e faults");
	expect_failure(run("onset export --format csv --table functions none"), 0, "-e calls");
	expect_text(ok("for file in trace.onset $SOURCE/tests/data/llvm-18.profdata; do "
		       "onset export --format csv --table calls -o out.csv $file 2>&1; done"),
		    "");
}

Test(collector_export, bad_usage_is_refused)
{
	expect_failure(run("onset export"), 2, "needs --format");
	expect_failure(run("onset export --format xml"), 2, "takes chrome or csv");
	expect_failure(run("onset export --format csv --table x"), 2, "--table takes events");
	expect_failure(run("onset export --format chrome --table calls"), 2,
		       "only for --format csv");
	expect_failure(run("onset export --format csv a b"), 2, "takes one file");
}
