#include "tests/support/start_up.h"

SHELL_SUITE(collector_cold);

/* Each test has copies of its own, which no other process maps. */
static void copy_programs(void)
{
	require_eviction();
	ok("cp $TARGETS/{calls,calls-linked,libplugin.so,libplugin2.so} .; head -c 99999 calls "
	   ">data");
}

/* A shell that holds the files in memory, and then lists those of them that are out. */
#define LIST_EVICTED "fincore -nro PAGES,FILE * | sed -n \"s/^0 //p\" | xargs"

Test(collector_cold, record_evicts_what_a_script_names_and_nothing_else)
{
	copy_programs();
	ok("rm probe; printf '#!/bin/sh\\n%%s\\nX=1 env ./calls-linked data >/dev/null\\n' "
	   "'" LIST_EVICTED "' >script; chmod +x script; sync *; cat * >/dev/null");
	expect_text(ok("onset record -q -e none --cold -o /dev/null ./script"),
		    "calls-linked data libplugin.so");
}

Test(collector_cold, record_prepares_first_and_evicts_the_armed_copy)
{
	struct outcome outcome;

	copy_programs();
	outcome = run("XDG_CACHE_HOME=$PWD/cache onset record --cold ./calls-linked");
	expect_failure(outcome, 0, "stayed warm: libc.so.6");
	expect_within(outcome.err, "ran from armed copies");
	cr_expect(!strstr(outcome.err, "warning"), "%s", outcome.err);
	expect_text(
		query("[.runs[0].preparation_wait_ns, (.processes[0] | steps | test(\"a b c\"))]"),
		"[0,true]");
	ok("cp $TARGETS/calls-static .; onset record --cold ./calls-static 2>&1 | lacks 'not cold';"
	   "onset record --cold -e calls,syscalls ./calls-static 2>&1 | lacks 'not cold\\|waited';"
	   "onset record --cold -e none ./calls-static 2>&1 | lacks 'armed\\|not cold'");
	expect_failure(run("onset record --cold -j 2 ./calls"), 125, "would warm the others");
}

Test(collector_cold, record_learns_of_programs_that_it_could_not_foresee)
{
	struct outcome outcome;

	copy_programs();
	outcome =
		run("onset record -e none --cold -r 3 sh -c './calls-linked; name=./calls; $name'");
	expect_failure(outcome, 0, "1 of 3 runs was partly warm, not cold");
	expect_within(outcome.err, "/calls: not known until the command had used them");
}

Test(collector_cold, compare_reads_every_program_and_plugin_from_the_disk)
{
	copy_programs();
	ok("echo 'int main() { return !dlopen(\"./libplugin2.so\", 2); }' | "
	   "gcc -w -include dlfcn.h -x c - -o host");
	ok("onset compare --cold -r 2 --export-json out.json 'name=./host; $name'");
	expect_text(
		ok("jq --argjson size $(cat host libplugin2.so | wc -c) -c "
		   "'.results[0] | [.cold, .cold_runs, (.read_bytes | min >= $size)]' out.json"),
		"[true,[true,true],true]");
	ok("onset compare -w 1 -r 2 --export-json out.json ./host");
	expect_text(exported(".results[0] | [.cold, .cold_runs]"), "[false,null]");
}

Test(collector_cold, a_program_that_another_process_runs_is_never_called_cold)
{
	struct outcome outcome;

	copy_programs();
	build_server("");
	outcome = run("mkfifo up; stdbuf -oL ./server >up & exec 3<up; read line <&3; "
		      "onset compare --cold -r 2 --until ready --export-json out.json ./server; "
		      "kill -KILL $!");
	expect_failure(outcome, 0, "2 of 2 runs were warm, not cold");
	expect_within(outcome.err, "/server: mapped by another process");
	expect_within(outcome.out, "2 of them warm");
	expect_text(exported(".results[0] | [.cold, any(.warm_files[]; endswith(\"/server\"))]"),
		    "[false,true]");
}

Test(collector_cold, a_small_program_with_a_large_warm_library_is_never_called_cold)
{
	copy_programs();
	expect_failure(run("truncate -s 1M libplugin.so; cp calls-linked holder; ./holder pause & "
			   "until grep -q '(holder) S' /proc/$!/stat; do sleep .01; done;"
			   "onset record -e none --cold ./calls-linked; kill $!"),
		       0, "the run was partly warm");
}

Test(collector_cold, a_program_on_tmpfs_is_never_called_cold)
{
	struct outcome outcome;

	require("unshare -Urm mount -t tmpfs none .", "user namespaces");
	outcome = run("mkdir memory; unshare -Urm sh -c 'mount -t tmpfs none memory; "
		      "cp $TARGETS/calls memory; onset record -e none --cold memory/calls'");
	expect_failure(outcome, 0, "the run was warm, not cold");
	expect_within(outcome.err, "/memory/calls: on tmpfs");
}

Test(collector_cold, another_users_files_are_evicted_and_checked_without_root)
{
	static const char compare[] =
		"setpriv --reuid 4242 --regid 4242 --clear-groups ./onset compare --cold -r 2 "
		"--export-json - ./calls | jq .results[0].cold";

	require_root();
	copy_programs();
	ok("cp $BUILD/onset $BUILD/libonset-*.so .");
	expect_text(ok("%s", compare), "true");
	expect_text(ok("deny populate %s", compare), "true");
	expect_text(ok("./calls pause & until grep -q calls /proc/$!/maps; do :; done; %s; kill $!",
		       compare),
		    "false");
}

Test(collector_cold, what_a_static_program_starts_is_evicted_or_said_to_be_unknown)
{
	copy_programs();
	ok("cp $TARGETS/calls-static second; echo 'int main(int n, char **a) { execv(\"./second\", "
	   "a); }' | cc -include unistd.h -static -xc - -o first");
	expect_failure(run("onset record --cold -r 2 ./first"), 0, "/second: not known until");
	expect_text(query("[.runs[].cold]"), "[false,true]");
	expect_failure(run("onset record -q -e none --cold ./first"), 0,
		       "they are unknown and stayed warm");
	expect_failure(run(WITHOUT_LEAK_CHECK "deny perf,ptrace onset compare -r 1 --cold ./first"),
		       0, "they are unknown and stayed warm");
	require_fault_sampling();
	expect_failure(run("onset record -e faults --cold -r 2 ./first"), 0,
		       "/second: not known until");
	expect_text(query("[.runs[].cold]"), "[false,true]");
	ok("onset compare -r 1 --cold --export-json out ./first;"
	   "jq -e --argjson size $(wc -c <first) '.results[0].read_bytes[0] > 1.2 * $size' out");
}

Test(collector_cold, record_learns_of_plugins_whatever_it_records)
{
	static const char *const events[] = { "none", "faults" };

	copy_programs();
	require_fault_sampling();
	ok("echo 'int main() { return !dlopen(\"./libplugin2.so\", 2); }' | cc -include dlfcn.h "
	   "-xc - -o app");
	for (size_t index = 0; index < sizeof(events) / sizeof(*events); index++)
		expect_failure(run("onset record -e %s --cold ./app", events[index]), 0,
			       "/libplugin2.so: not known until");
}

Test(collector_cold, record_replaces_a_damaged_copy_before_the_run)
{
	copy_programs();
	ok("export XDG_CACHE_HOME=$PWD/cache; onset record ./calls; truncate -s 9000 cache/onset/*;"
	   "onset record --cold ./calls");
	expect_text(query(".runs[0].preparation_wait_ns"), "0");
}
