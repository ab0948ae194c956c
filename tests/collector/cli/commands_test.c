/* What the commands print, and how they exit. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_commands);

Test(collector_commands, help_and_version)
{
	ok("onset --version | grep -Ex 'onset [0-9.]+'");
	ok("for c in record show merge order mark; do onset --help | grep -q \"^  $c \"; "
	   "onset $c --help | grep -q ^example:; test $(onset $c --help | wc -L) -le 80; done");
}

Test(collector_commands, bad_usage_is_2_but_record_keeps_to_125)
{
	expect_failure(run("onset"), 2, "usage:");
	expect_failure(run("onset frobnicate"), 2, "no command \"frobnicate\"");
	expect_failure(run("onset show --frob"), 2, "no option --frob");
	expect_failure(run("onset order -o"), 2, "-o needs a value");
	expect_failure(run("onset merge"), 2, "needs the files");
	expect_failure(run("onset mark"), 2, "one name");
	expect_failure(run("onset record"), 125, "needs either a command");
	expect_failure(run("onset record -r 0 true"), 125, "-r takes a whole number");
	expect_failure(run("onset record -e calls,x true"), 125, "-e takes");
	expect_failure(run("onset record --timeout 1,5 true"), 125, "number of seconds");
}

Test(collector_commands, a_command_that_cannot_start_leaves_the_last_trace)
{
	ok("onset record calls; cp trace.onset before; touch plain; "
	   "echo '#!/no/shell' >orphan; chmod +x orphan");
	expect_failure(run("onset record no-such-program"), 127,
		       "no-such-program: command not found");
	expect_failure(run("onset record ./plain"), 126, "./plain: cannot run it");
	ok("cmp trace.onset before");
	expect_failure(run("onset record ./orphan"), 127, "interpreter is missing");
	ok("cmp trace.onset before");
	expect_failure(run("onset record -o no/such/folder touch ran"), 125,
		       "no/such/folder: cannot");
	expect_failure(run("onset record -o /dev/full calls"), 125, "No space left");
	ok("test ! -e ran");
}

/* Not even root may enter a closed folder under another uid, which has no capabilities. */
#define WITH_CLOSED_PATH "PATH=$PWD/closed:$PWD/open:$PATH unshare --map-user=1 --map-group=1 "

Test(collector_commands, a_closed_folder_on_path_does_not_pass_for_the_command)
{
	require("unshare --map-user=1 --map-group=1 true", "user namespaces");
	ok("mkdir -m 600 closed; mkdir open; touch open/plain");
	expect_failure(run(WITH_CLOSED_PATH "onset record typo"), 127, "typo: command not found");
	expect_failure(run(WITH_CLOSED_PATH "onset span name -- typo"), 127,
		       "typo: command not found");
	expect_failure(run(WITH_CLOSED_PATH "onset record plain"), 126, "plain: cannot run it");
	expect_failure(run(WITH_CLOSED_PATH "onset record closed/typo"), 126, "Permission denied");
	ok(WITH_CLOSED_PATH "onset record -e none true");
}

Test(collector_commands, record_keeps_the_old_output_and_says_what_to_try_next)
{
	ok("onset record -o 'my trace' calls; cp 'my trace' first");
	ok("onset record -o 'my trace' calls 2>&1 >/dev/null | grep -Ex "
	   "\"onset: recorded 1 process and [0-9]+ first calls; next: onset show 'my trace'\"");
	ok("cmp first 'my trace.old'");
	expect_text(ok("onset record -q calls 2>&1 >/dev/null"), "");
}

Test(collector_commands, show_draws_the_tree_without_the_binaries)
{
	ok("cp $TARGETS/family $TARGETS/calls .; onset prepare ./calls;"
	   "onset record ./family spawned ./calls exec ./family forked;"
	   "rm family calls");
	expect_text(ok("onset show | sed -n '5,8p' | cut -c56-64,74-"),
		    "exit 0    ./family spawned ./calls exec ./family forked\n"
		    "exec      \\_ ./calls exec ./family forked\n"
		    "exit 0       ./family forked\n"
		    "exit 5       \\_ (fork of family)");
	expect_within(ok("onset show trace.onset --calls"), "step_child  [family]");
}

Test(collector_commands, a_program_s_failures_are_its_bad_statuses_and_its_signals)
{
	ok("onset record sh -c 'calls; calls fail; calls kill; calls exec calls; true'");
	expect_text(ok("onset show --programs | awk '$1 ~ /^[0-9]/ && NF > 9 && /\\/calls$/ { "
		       "print $1, $3 }'"),
		    "5 2");
}

Test(collector_commands, the_json_has_the_promised_fields)
{
	ok("onset record calls");
	expect_text(query("[.schema, .samples, .seen, .lost_events]"), "[1,1,1,0]");
	expect_text(
		query("[\"run\", \"pid\", \"ppid\", \"exe\", \"argv\", \"start_ns\", \"end_ns\", "
		      "\"end\", \"exit_code\", \"signal\", \"probed\", \"unprobed_reason\", "
		      "\"marks\", \"calls\"] - (.processes[0] | keys)"),
		"[]");
	expect_text(query(".modules[0].build_id"),
		    ok("readelf -n $TARGETS/calls | sed -n 's/.*Build ID: //p'"));
	expect_text(ok("onset show --json | jq -c '[.modules, .processes[0].calls]'"),
		    "[null,null]");
	ok("onset record -e none calls");
	expect_text(query("[.processes[0] | .probed, .call_count, .calls]"), "[true,null,[]]");
}

Test(collector_commands, the_exe_is_the_real_file_with_or_without_calls)
{
	static const char *const events[] = { "calls", "none" };

	ok("cp $TARGETS/calls real; ln -s real link; printf '#!%%s fail\\n' $PWD/link >script; "
	   "chmod +x script");
	for (int index = 0; index < 2; index++) {
		ok("onset record -e %s sh -c '$PWD/link; ./link; $PWD/script; true'",
		   events[index]);
		expect_text(query("[.processes[1:][] | select(.start == \"exec\") | program]"),
			    "[\"real\",\"real\",\"real\"]");
	}
}

Test(collector_commands, a_full_standard_output_is_an_error)
{
	expect_failure(run("onset record calls; onset show >/dev/full"), 1, "standard output");
}

Test(collector_commands, merge_keeps_everything_and_stores_names_once)
{
	ok("onset record -o a family forked; onset record -o b calls; onset merge -o trace.onset a "
	   "b a");
	expect_text(query("[.samples, .seen, [.processes[] | [.run, steps]], (.modules | length)]"),
		    "[3,3,[[0,\"before both parent\"],[0,\"child both\"],[1,\"constructor a b c\"],"
		    "[2,\"before both parent\"],[2,\"child both\"]],2]");
	expect_text(ok("grep -ao step_child trace.onset | wc -l"), "1");
}

Test(collector_commands, merging_in_steps_or_in_place_gives_the_same_bytes)
{
	ok("onset record -o a calls; onset record -o b threads jump; onset merge -o once a b a;"
	   "cp a steps; chmod 600 steps; onset merge -o steps steps b; onset merge steps a -o "
	   "steps;"
	   "cmp once steps; test $(stat -c %%a steps) = 600");
}
