/* A count of processes, traces or modules is not one of images. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_counts);

Test(collector_counts, a_process_with_two_unprobed_images_is_one)
{
	struct outcome outcome;

	ok("echo '#include <unistd.h>\nint main(int n, char **a) { return execvp(a[1], a + 1); }' "
	   "| "
	   "cc -static -xc - -o relay");
	outcome = run("deny ptrace onset record -e none ./relay env ./relay env true");
	expect_text(query("[.processes[] | select(.probed | not)] | length"), "2");
	expect_failure(outcome, 0, " 1 process was not probed");
	expect_within(outcome.err, "recorded 1 process;");
}

Test(collector_counts, a_process_with_two_cut_images_is_one)
{
	expect_failure(run("onset record --temporal-profile-max-trace-length=1 calls exec calls"),
		       0, "cut the first calls of 1 process\n");
}

Test(collector_counts, a_module_that_two_processes_run_untraced_is_one)
{
	expect_failure(run("onset record --modules 'ld-*' calls exec calls"), 0,
		       " 1 module ran untraced");
	expect_text(query("[.processes[].untraced_modules[]] | length"), "2");
}

Test(collector_counts, a_process_with_regions_before_and_after_an_exec_is_one)
{
	ok("echo '#include <onset.h>\n#include <unistd.h>\nint main(int n, char **a) {"
	   "{ ONSET_REGION(\"work\", 0, 0, 0, 1); } if (n > 1) execv(a[1], a + 1); }' | "
	   "cc -I$SOURCE/probe -xc - -xnone $BUILD/libonset.a -o app;"
	   "onset record -e none sh -c './app ./app; ./app; true'");
	expect_within(ok("onset timers"), " 2 processes");
}

Test(collector_counts, a_sample_keeps_its_process_without_the_last_image)
{
	/* Ten traces in one process, of which only one has its end. */
	ok("onset record -e none -o all env env env env env env env env env true");
	for (int seed = 1; seed <= 3; seed++) {
		ok("onset merge --temporal-profile-trace-reservoir-size=1 --random-seed=%d all",
		   seed);
		expect_within(ok("onset show"), "1 run, 1 process,");
		expect_text(ok("onset report -o - | sed -n 's/^<script type=\"application.json\" "
			       "id=\"data\">//p' | jq '.sides[0].processes'"),
			    "1");
	}
}
