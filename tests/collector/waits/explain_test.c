/* `onset explain` as a command, and the streams that it reads. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_explain);

Test(collector_explain, it_runs_a_command_quietly_and_keeps_the_trace)
{
	const char *text = ok("echo input | onset explain -o kept -- sh -c "
			      "'cat >got; echo out; echo err >&2; sleep 0.3' 2>&1");

	ok("test ! -s got; test ! -e trace.onset; onset explain kept | lacks -x 'out\\|err'");
	expect_text(ok("onset explain kept"), text);
	expect_within(text, "sleep sleeps (clock_nanosleep");
	expect_within(text, "Remove or shorten the sleep, or wait");
	expect_within(ok("onset explain kept --rows 1"), "smaller causes; --rows shows more");
	expect_text(ok("onset explain --json kept | jq -c '[.schema, .runs, (.syscalls, .files | "
		       "type), "
		       "(.by_state | keys_unsorted), .advice[0].kind]'"),
		    "[1,1,\"array\",\"array\",[\"cpu\",\"kernel\",\"disk\",\"sleep\",\"wait\","
		    "\"runnable\","
		    "\"onset\",\"unknown\"],\"sleep\"]");
}

Test(collector_explain, it_says_what_is_wrong)
{
	ok("onset record -q -o plain calls >/dev/null");
	expect_failure(run("onset explain plain"), 1, "plain: no waits were recorded");
	expect_failure(run("onset explain"), 1, "trace.onset");
	expect_failure(run("onset explain -- no-such-program"), 1, "command not found");
	expect_failure(run("onset explain sleep 1"), 2, "a command after --");
	expect_failure(run("onset explain plain -- true"), 2, "not both");
	expect_failure(run("onset explain -r 2 plain"), 2, "for running a command");
	expect_within(ok("onset explain -- false"), "The command failed");
	expect_within(ok("onset explain --timeout 0.2 -- sleep 9 2>&1"), "1 run timed out");
	ok("onset merge -o both plain trace.onset; onset explain --json both | "
	   "jq -e '.runs == 1 and (.notes_code | index(\"runs_left_out\"))'");
}

Test(collector_explain, runs_are_pooled_and_survive_a_merge)
{
	ok("onset explain --json -r 3 -- sleep 0.1 >before; onset merge -o merged trace.onset; "
	   "onset explain --json merged | cmp - before");
	ok("jq -e '.runs == 3 and ([.critical_path[].run] | unique) == [0, 1, 2] and "
	   ".by_state.sleep > 7e7 and .by_state.sleep < 2e8' before");
}

Test(collector_explain, the_path_ends_at_the_awaited_output)
{
	ok("onset explain --json --until-output up -- sh -c 'sleep 0.2; echo up; sleep 9' | "
	   "jq -e '.wall_ns < 5e9 and .by_state.sleep > 1.5e8 and (.notes_code | "
	   "index(\"failed\") | not)'");
}

Test(collector_explain, a_cold_run_names_the_files_that_it_waits_for)
{
	require_fault_sampling();
	require("head -c 8192 /dev/urandom >probe && sync probe && dd if=probe iflag=nocache "
		"count=0 && test $(fincore -no PAGES probe) = 0",
		"a temporary folder whose files can be evicted, and fincore");
	ok("printf '%%s\\n' 'const volatile char table[32 << 20] = { 1 };' "
	   "'int main(void) { int sum = 0; for (int at = sizeof(table) - 1; at > 0; at -= 1 << 20) "
	   "sum += table[at]; return sum; }' | cc -xc - -o large; sync large");
	ok("onset explain --json --cold -r 3 -- ./large 2>/dev/null | jq -e 'any(.causes[]; "
	   ".state == \"disk\" and .function == \"main\" and (.detail | test(\"^page fault "
	   "/.*/large$\")))'");
}

Test(collector_explain, cold_and_warm_runs_are_not_mixed_silently)
{
	ok("onset explain --cold -o cold -- true 2>/dev/null; onset explain -o warm -- true; "
	   "onset merge -o both.onset cold warm 2>/dev/null");
	ok("onset explain --json both.onset | jq -e 'any(.notes_code[]; . == \"cold_and_warm\")'");
	expect_within(ok("onset diff cold warm"), "Only the base was recorded with --cold.");
}

Test(collector_explain, a_wait_for_python_s_lock_is_no_timeout_to_shorten)
{
	require_program("python3");
	ok("printf '%%s\\n' 'import _thread, time' 'end = time.time() + 0.3' 'def work():' "
	   "'  while time.time() < end: pass' '_thread.start_new_thread(work, ())' 'work()' "
	   ">gil.py");
	ok("onset explain --json -- python3 -S gil.py | jq -e '.by_state.sleep < 5e7'");
}

Test(collector_explain, generated_code_has_the_names_of_its_perf_map)
{
	require_fault_sampling();
	require_program("node");
	ok("onset explain --json -- node --perf-basic-prof --no-logfile-per-isolate --logfile=log "
	   "-e 'function spin() { let sum = 0; for (let turn = 0; turn < 3e8; turn++) sum ^= turn; "
	   "return sum } spin()' >json; rm /tmp/perf-$(jq '.critical_path[0].pid' json).map");
	ok("jq -e '.causes | map(select(.state == \"cpu\"))[0] | .module == \"[jit]\" and "
	   "(.function | test(\"spin\"))' json");
}

/* The command stops its own collector, whose buffers then overflow. */
Test(collector_explain, lost_samples_are_counted_and_not_taken_for_the_kernel_s_time)
{
	require_fault_sampling();
	ok("onset explain --json -- sh -c 'kill -STOP $PPID; causes constructor loop; "
	   "kill -CONT $PPID; causes constructor loop' >json");
	ok("jq -e '.lost_samples > 500 and (.notes_code | index(\"samples_lost\")) and "
	   ".by_state.cpu > 5e8 and .by_state.kernel < .by_state.cpu / 3' json");
	expect_within(ok("onset show"), "CPU samples were lost");
}

Test(collector_explain, a_long_stream_is_written_ahead_of_its_image_and_stays_whole)
{
	require_fault_sampling();
	for (const char *const *program = (const char *[]){ "causes", "causes-static", NULL };
	     *program; program++) {
		ok("onset record -q -e waits -- %s constructor naps 2>/dev/null", *program);
		ok("onset export --format csv --table waits | awk -F, '$5 ~ /sleeping|blocked/' | "
		   "wc -l >count; onset explain --json | jq -e --slurpfile naps count "
		   "'$naps[0] > 15000 or (.notes_code | index(\"switches_lost\"))'");
	}
}

/* A signal or a ptrace stop would end this call with EINTR, even under SA_RESTART. */
Test(collector_explain, no_call_of_the_target_is_interrupted)
{
	ok("onset record -q -e time -- causes constructor polls; "
	   "deny perf onset record -q -e time -- causes constructor polls 2>/dev/null");
}

Test(collector_explain, one_sleep_counts_once_without_perf_events_and_across_a_mark)
{
	ok("deny perf onset explain --json -r 3 -- sleep 0.05 | jq -e '[.causes[] | select(.state "
	   "== \"sleep\") | [.phase, .count]] | unique == [[\"main\", 1]]'");
	expect_within(ok("onset explain"), "sleep sleeps (clock_nanosleep)");
	expect_within(ok("onset explain --rows 99 -- sh -c 'onset mark a & exec sleep 0.2'"),
		      "sleep sleeps (clock_nanosleep)");
}

Test(collector_explain, a_wait_for_a_signal_passes_to_its_sender)
{
	for (int attempt = 0; attempt < 4; attempt++)
		if (!strcmp(ok("onset explain --json -- sh -c 'trap \"exit 0\" USR1; (sleep 0.3; "
			       "kill "
			       "-USR1 $$; exec sleep 0.1) & wait' | jq '.by_state.sleep > 2.5e8'"),
			    "true"))
			return;
	cr_assert_fail(OUTPUT, ok("onset explain"));
}

Test(collector_explain, diff_names_the_cause_that_grew_also_across_folders)
{
	ok("mkdir old new; cp $TARGETS/causes old; cp $TARGETS/causes new; "
	   "onset explain -r 4 -o base -- sh -c 'sleep 0.1; old/causes no work' >/dev/null; "
	   "onset explain -r 4 -o change -- sh -c 'sleep 0.1; new/causes destructor sleep' "
	   ">/dev/null");
	ok("onset diff --json base change | jq -e '.wall_ns.change > .wall_ns.base and "
	   "(.causes[0] | .function == \"planted_sleep\" and .base_ns == 0 and .change_ns > 2.5e8 "
	   "and .within_noise == false) and ([.causes[] | select(.state == \"runnable\" and "
	   ".phase == \"loader\" and (.program | endswith(\"/causes\")))] | length <= 1)'");
	ok("onset diff base change | grep -E '^ +\\+[0-9.]+ ms .* sleep +destructors +causes: "
	   "planted_sleep \\(clock_nanosleep\\)$'");
	ok("onset diff --json base base | jq -e 'all(.causes[]; .within_noise)'");
}

Test(collector_explain, diff_gives_no_import_or_script_the_time_of_another)
{
	require_program("python3");
	ok("nap() { echo \"import time; time.sleep($2)\" >$1.py; }; "
	   "echo 'sleep 0.2' >first; echo 'sleep 0.4' >second; "
	   "ask() { onset explain -o $1 -- sh -c \"python3 -Bc 'import grows, stays'; sh $2\"; }; "
	   "nap stays 0.1; nap grows 0.1; ask base first; nap grows 0.4; ask change second");
	expect_text(
		ok("onset diff --json base change | jq -c '[.causes[] | select(.state == "
		   "\"sleep\" and .base_ns + .change_ns > 5e7) | [.script // (.detail | "
		   "sub(\".*import \"; \"\")), (.base_ns, .change_ns | . / 1e8 | round)]] | sort'"),
		"[[\"first\",2,0],[\"grows\",1,4],[\"second\",0,4],[\"stays\",1,1]]");
	expect_within(ok("onset diff base change"), "sleep in second");
}

Test(collector_explain, diff_gathers_the_work_of_an_import)
{
	require_program("python3");
	ok("onset explain -o base -- python3 -Sc pass; "
	   "onset explain -o change -- python3 -Sc 'import json'");
	expect_text(
		ok("onset diff --json base change | jq -c '[.causes[] | select(.state == \"cpu\") "
		   "| .detail // empty | select(test(\"import (json|re)\"))]'"),
		"[\"import json\"]");
}

Test(collector_explain, diff_gives_no_folder_the_time_of_another)
{
	ok("onset explain -o base -- true; onset explain -o change -- "
	   "cat $(seq -f %%g/same 20) $(yes c/other | head -n 20)");
	expect_text(ok("onset diff --json base change | jq -c '[.causes[].detail // empty | "
		       "select(test(\"(same|other) .not found\"))] | unique'"),
		    "[\"openat c/other (not found)\",\"openat same (not found)\"]");
}

Test(collector_explain, diff_accounts_for_the_rows_that_it_leaves_out)
{
	ok("onset explain -o base -- true; onset explain -o change -- sleep 0.1");
	ok("onset diff --rows 1 base change | grep -E '^ +[-+][0-9.]+ ms .* [0-9]+ smaller "
	   "changes'");
	ok("onset diff base change | grep -E '(^|, )sleep \\+[0-9.]+ ms'");
	expect_within(ok("onset diff base base"), "No cause changed");
}

Test(collector_explain, diff_warns_if_only_one_side_was_sampled)
{
	require_fault_sampling();
	ok("onset explain -o base -- true; deny perf onset explain -o change -- true");
	expect_within(ok("onset diff base change"), "Only the base has CPU samples");
	expect_text(ok("onset diff --json base change | jq -c .has_samples"),
		    "{\"base\":true,\"change\":false}");
	ok("onset diff base base | lacks 'CPU samples'");
}

Test(collector_explain, a_program_that_the_kernel_hides_is_unknown_and_not_a_long_exit)
{
	require_fault_sampling_without_root();
	require("unshare --map-user=1 --map-group=1 true", "user namespaces");
	ok("cp $(command -v sleep) sleep; chmod 111 sleep");
	for (const char *const *command =
		     (const char *[]){ "./sleep 0.3", "sh -c './sleep 0.3; true'", NULL };
	     *command; command++)
		ok("unshare --map-user=1 --map-group=1 onset explain --json -- %s | "
		   "jq -e '.by_state.unknown > 2.5e8 and (.notes_code | index(\"no_perf_events\") "
		   "| not)'",
		   *command);
}

Test(collector_explain, a_background_job_that_wakes_the_shell_gets_no_blame)
{
	ok("cp $(command -v sleep) nap; for prefix in '' 'deny perf'; do "
	   "$prefix onset explain --json -- sh -c './nap 0.3 & sleep 0.5' | jq -e '[.causes[] | "
	   "select(.state == \"sleep\" and .ns > 1e8) | .program | sub(\".*/\"; \"\")] == "
	   "[\"sleep\"]';"
	   "$prefix onset explain --json -- sh -c './nap 9 & sleep 0.5; kill $!; wait' | jq -e "
	   "'.causes[0].program | endswith(\"/sleep\")'; done");
}

Test(collector_explain, a_program_that_is_written_over_after_its_run_upsets_nothing)
{
	require_fault_sampling();
	ok("onset explain --json -- sh -c 'cp $TARGETS/causes-static app; ./app constructor loop; "
	   "cat $TARGETS/causes-nopie >app; ./app constructor copies' | "
	   "jq -e '.by_state.cpu > 4e8 and all(.causes[]; .function != \"planted_copies\")'");
}

Test(collector_explain, a_script_is_named_for_its_sleep_and_its_many_programs_share_a_row)
{
	const char *text;

	ok("echo 'sleep 0.2; :' >inner; echo 'for turn in $(seq 40); do /bin/true; done; sh -e "
	   "inner; :' "
	   ">outer");
	text = ok("onset explain --rows 99 -- sh outer");
	expect_within(text, "inner sleeps (clock_nanosleep");
	expect_within(text, "Remove or shorten the sleep in inner,");
	ok("onset explain --rows 99 | grep -E '4[0-4] programs are started and ended'; onset "
	   "explain --json | "
	   "jq -e '[.causes[] | select(.state == \"sleep\" and .ns > 1e8) | [.script, (.program | "
	   "sub(\".*/\"; \"\"))]] == [[\"inner\", \"sleep\"]]'");
}

/* Forty functions share the time, and one caller has most of them. */
#define SPREAD_PROGRAM                                                                             \
	"{ for at in $(seq 40); do echo \"void leaf$at(void) { for (volatile int turn = 0; turn "  \
	"< 3e6; turn++); }\"; done;"                                                               \
	"echo 'void most(void) {' $(seq -f 'leaf%%g();' 32) '} void rest(void) {' $(seq -f "       \
	"'leaf%%g();' 33 40) '}';"                                                                 \
	"echo 'void both(void) { most(); rest(); } int main(void) { both(); }'; } | cc -xc - -o "  \
	"spread"

Test(collector_explain, time_that_is_spread_over_many_functions_is_told_by_their_caller)
{
	require_fault_sampling();
	ok(SPREAD_PROGRAM "; onset explain -- ./spread | grep 'spread computes: .* under most'");
	ok("onset explain --json | jq -e 'any(.advice[]; .text | contains(\"under most,\")) and "
	   "(.notes_code | index(\"no_symbols\") | not)'");
	ok("strip spread; onset explain --json -- ./spread | jq -e '.notes_code | "
	   "index(\"no_symbols\")'");
}

Test(collector_explain, other_programs_on_the_processor_are_told_of_and_give_no_advice)
{
	require_fault_sampling();
	ok("one=$(taskset -cp $$ | sed 's/.*[ ,-]//'); taskset -c $one timeout 20 sh -c 'while :; "
	   "do :; done' &"
	   "onset explain --json -- taskset -c $one causes constructor loop >json; kill $!");
	ok("jq -e 'all(.advice[]; .kind != \"processor\")' json; onset explain | grep 'the machine "
	   "was busy'");
}
