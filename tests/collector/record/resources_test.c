/* Each image's CPU time and peak memory are its own, or are given only as a bound. */
#include "tests/support/harness.h"

static void enter(void)
{
	harness_enter();
	ok("cc -O1 $SOURCE/tests/targets/work.c -o work; cc -O1 -static "
	   "$SOURCE/tests/targets/work.c -o work-static");
}

TestSuite(collector_resources, .init = enter, .fini = harness_leave, .timeout = 120);

/* For each exec'd image of `work`: its CPU time in steps of 40 ms, and its peak in steps of 32 MiB.
 */
static const char *usage_of(const char *command)
{
	return ok("deny perf,ptrace onset record -q -e none %s >&2; onset show --json | jq -r 'def "
		  "steps(exact; bound; step): "
		  "if exact then exact / step | floor | tostring elif bound then \"<\" else \"?\" "
		  "end; "
		  "[.processes[] | select(.unprobed_reason_code != \"seen_in_proc\") | "
		  "select(.start == \"exec\" and (.argv[0] | test(\"work\"))) | "
		  "steps(.cpu_ns; .cpu_at_most_ns; 4e7) + \"/\" + "
		  "steps(.max_rss_bytes; .max_rss_at_most_bytes; 33554432)] | join(\" \")'",
		  command);
}

Test(collector_resources, a_child_counts_neither_in_its_parent_nor_its_parent_in_it)
{
	expect_text(usage_of("./work cpu 41 run ./work hold 32 cpu 121 run ./work cpu 5"),
		    "1/0 3/1 0/0");
	expect_text(query(".processes | all(.cpu_ns == .user_ns + .sys_ns and .max_rss_bytes > 0)"),
		    "true");
	expect_text(ok("onset export --format csv --table processes | awk -F, "
		       "'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i } NR == 3 "
		       "{ print int($at[\"cpu_ns\"] / 4e7), int($at[\"max_rss_bytes\"] / 2^25), "
		       "$at[\"cpu_at_most_ns\"] \"|\" }'"),
		    "3 1 |");
	ok("onset show | grep -E ' 1[2-5][0-9]\\.[0-9]+ ms +3[2-9]\\.[0-9] MiB .*work hold'");
}

Test(collector_resources, an_exec_starts_both_figures_again)
{
	expect_text(usage_of("./work hold 32 cpu 81 exec ./work cpu 130"), "2/1 1/0");
}

Test(collector_resources, a_peak_that_may_be_inherited_is_only_a_bound)
{
	expect_text(usage_of("./work hold 32 cpu 81 run ./work-static"), "2/1 </<");
}

Test(collector_resources, a_killed_grandchild_gets_its_figures_from_its_parent)
{
	expect_text(usage_of("sh -c './work hold 32 cpu 81 die; :'"), "2/1");
	expect_text(usage_of("sh -c './work run-and-die ./work cpu 41; :'"), "</< 1/0");
}

Test(collector_resources, a_static_command_has_its_own_time_and_not_that_of_its_unseen_child)
{
	expect_text(usage_of("./work-static hold 32 cpu 81"), "2/1");
	expect_text(usage_of("./work-static cpu 41 run ./work-static hold 32 cpu 81"), "1/<");
	expect_text(usage_of("sh -c './work-static run ./work-static cpu 41; :'"), "</<");
}

Test(collector_resources, the_kernel_s_records_show_that_a_static_grandchild_had_no_children)
{
	require_fault_sampling();
	ok("onset record -q -e faults sh -c './work-static hold 32 cpu 81; :'");
	expect_text(query(".processes[-1] | [.cpu_ns / 4e7, .max_rss_bytes / 33554432 | floor]"),
		    "[2,1]");
}

Test(collector_resources, a_process_that_is_cut_has_its_figures_from_then)
{
	expect_text(usage_of("--until-output staying sh -c './work hold 32 cpu 81 stay; :'"),
		    "2/1");
}

Test(collector_resources, a_merge_keeps_them_and_an_older_trace_has_none)
{
	ok("onset record -q -o own ./work cpu 5; onset merge own");
	expect_text(query(".processes[0] | [.cpu_ns, .max_rss_bytes]"),
		    ok("onset show --json own | jq -ce '.processes[0] | [.cpu_ns, .max_rss_bytes] "
		       "| select(all(. > 0))'"));
	expect_text(
		ok("onset show --json $SOURCE/tests/data/version-3.onset | "
		   "jq -c '[.processes[] | .cpu_ns, .max_rss_bytes, .cpu_at_most_ns] | unique'"),
		"[null]");
}
