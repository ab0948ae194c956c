/* --timeout, which must stop all of a run and nothing else, under `record` as under `compare`. */
#include "tests/support/start_up.h"

SHELL_SUITE(collector_supervisor);

#define BLIND "deny perf,ptrace "

/*
 * `./hidden FILE inherit|empty [wait]` is static. Under BLIND, onset only polls for its children,
 * which is too slow. It leaves an orphan with such an environment, and adds its pid to the file.
 */
static void build_hidden(void)
{
	ok("cc -w -static -include stdio.h -include unistd.h -include sys/wait.h -xc - -o hidden "
	   "<<'END'\n"
	   "int main(int count, char **words, char **environment) {\n"
	   "  if (count == 1) return sleep(30);\n"
	   "  if (!fork()) {\n"
	   "    int pid = fork();\n"
	   "    if (!pid) execle(words[0], words[0], 0, words[2][0] == 'e' ? 0 : environment);\n"
	   "    return fprintf(fopen(words[1], \"a\"), \"%%d\\n\", pid) < 0;\n"
	   "  }\n"
	   "  wait(0);\n"
	   "  return count > 3 ? sleep(30) : 0;\n"
	   "}\nEND");
}

Test(collector_supervisor, a_timeout_stops_descendants_that_onset_never_saw)
{
	build_hidden();
	expect_failure(run(BLIND "onset record --timeout $MOMENT ./hidden pids inherit wait"), 124,
		       "timed out");
	expect_failure(
		run(BLIND "onset record --wait-all --timeout $MOMENT ./hidden pids empty wait"),
		124, "timed out");
	expect_failure(run("onset compare --timeout $MOMENT './hidden pids empty wait'"), 1,
		       "timed out");
	expect_text(ok("wc -l <pids"), "3");
	expect_all_ended("pids");
}

Test(collector_supervisor, the_timeout_of_wait_all_stops_the_unseen_orphans_of_every_run)
{
	build_hidden();
	expect_failure(run("printf './hidden pids %%s\\n' inherit empty inherit | " BLIND
			   "onset record --wait-all --timeout $MOMENT --commands -"),
		       1, "timed out");
	expect_text(ok("wc -l <pids"), "3");
	expect_all_ended("pids");
}

Test(collector_supervisor, a_timeout_spares_what_an_earlier_run_left_running)
{
	build_hidden();
	expect_failure(run("printf './hidden %%s\\n' 'kept inherit' 'kept empty' "
			   "'pids inherit wait' | onset record --timeout $MOMENT --commands -"),
		       1, "1 of 3 runs failed");
	expect_all_ended("pids");
	expect_text(ok("for pid in $(some cat kept); do cut -d' ' -f3 /proc/$pid/stat; kill $pid; "
		       "done"),
		    "S\nS");
}

Test(collector_supervisor, a_timeout_spares_the_runs_beside_it)
{
	build_hidden();
	/* The third starts after 1.5 s, and is under way when the first is stopped. */
	expect_failure(
		run("printf '%%s\\n' 'sleep 30' 'sleep 1.5' './hidden kept empty; "
		    "sleep 2; kill $(cat kept)' | onset record -j 2 --timeout 3 --commands -"),
		1, "1 of 3 runs failed, first: sleep 30");
}

/* Without --mount-proc, /proc still shows the namespace outside. */
Test(collector_supervisor, a_timeout_does_without_a_proc_of_its_own_and_a_goal_says_why_it_cannot)
{
	require("unshare -Urpf true", "user namespaces");
	expect_failure(run("unshare -Urpf onset record -e none --timeout $MOMENT sh -c "
			   "'sleep 60 & trap \"\" TERM; wait; exec sleep 60'"),
		       124, "timed out");
	expect_text(query("[.processes[].signal | values] | sort"), "[9,15]");
	expect_failure(run("unshare -Urpf onset record --until ready true"), 125,
		       "Mount a /proc of its own");
}

Test(collector_supervisor, a_timeout_alone_leaves_orphans_to_their_usual_parent)
{
	ok("cc -w -include stdio.h -include unistd.h -xc - -o orphan <<'END'\n"
	   "int main(void) {\n"
	   "  const int parent = getpid();\n"
	   "  if (fork()) return 0;\n"
	   "  while (getppid() == parent) usleep(1000);\n"
	   "  return printf(\"%%d\", getppid()) < 0;\n"
	   "}\nEND");
	expect_text(ok("onset record --timeout 60 -e none sh -c './orphan | cat'"),
		    ok("./orphan | cat"));
}

Test(collector_supervisor, a_timeout_stops_a_process_that_proc_hides)
{
	require_root();
	require("unshare -pfm mount -t proc -o hidepid=2 proc /proc", "a private /proc");
	ok("cp $BUILD/onset $BUILD/libonset-*.so .; chmod 777 .; cc -w -include sys/prctl.h "
	   "-include unistd.h -xc - -o shy <<'END'\n"
	   "int main(void) { prctl(PR_SET_DUMPABLE, 0); return sleep(60); }\nEND");
	expect_failure(
		run("unshare -pfm sh -c 'mount -t proc -o hidepid=2 proc /proc; "
		    "ASAN_OPTIONS=detect_leaks=0 setpriv --reuid 65534 --regid 65534 "
		    "--clear-groups ./onset record -e none --timeout $MOMENT ./shy; exit $?'"),
		124, "timed out");
	expect_text(query(".processes[0].signal"), "15");
}

Test(collector_supervisor, as_pid_1_it_spares_the_orphans_of_strangers)
{
	require("unshare -Urpf --mount-proc true", "user namespaces");
	/* The stranger enters from outside, as `docker exec` does, and its parent ends at once. */
	ok("unshare -Urpf --mount-proc onset record -e none --until never "
	   "--timeout $((2 * MOMENT)) "
	   "sh -c 'touch began; exec sleep 60' & until [ -e began ]; do sleep .01; done;"
	   "nsenter -U/proc/$!/ns/user -p/proc/$!/ns/pid_for_children --preserve-credentials "
	   "sh -c "
	   "'(trap \"touch stopped\" TERM; touch adopted; sleep 60 & wait) &';"
	   "exits 124 wait $!; test -e adopted; test ! -e stopped");
}
