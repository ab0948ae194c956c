/* The process model must write the same images, in whatever order a story's news reaches it. */
#include "tests/support/mock_collector.h"

#include <criterion/criterion.h>
#include <signal.h>

static void free_story(void)
{
	arrfree(story.facts);
}

TestSuite(collector_processes, .fini = free_story);

Test(collector_processes, forks_spawns_and_execs)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	forks(ROOT, 11);
	faults(11, 2);
	spawns(ROOT, 12, "cc", UNPROBED_NONE);
	execs(11, "env", UNPROBED_NONE);
	faults(12, 3);
	execs(11, "true", UNPROBED_NONE);
	dies(12, SIGKILL);
	faults(11, 3);
	exits(11, 3);
	waits(ROOT, 11);
	waits(ROOT, 12);
	exits(ROOT, 1);
	expect_in_any_order(ANY_CONDITION, "10<9 sh: exit 1, faults 1\n"
					   "11<10 fork: exec 0, faults 2\n"
					   "12<10 cc: signal 9, faults 5\n"
					   "11<10 env: exec 0, faults 1\n"
					   "11<10 true: exit 3, faults 4\n");
}

Test(collector_processes, vfork_children_get_an_image_before_their_own_hello)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	vforks(ROOT, 11);
	faults(11, 2);
	execs(11, "env", UNPROBED_NONE);
	vforks(ROOT, 12);
	exits(12, 127);
	execs(11, "true", UNPROBED_NONE);
	waits(ROOT, 12);
	exits(11, 3);
	waits(ROOT, 11);
	exits(ROOT, 0);
	expect_in_any_order(ANY_CONDITION, "10<9 sh: exit 0, faults 1\n"
					   "11<10 vfork: exec 0, faults 2\n"
					   "11<10 env: exec 0, faults 1\n"
					   "12<10 vfork: exit 127, faults 0\n"
					   "11<10 true: exit 3, faults 1\n");
}

Test(collector_processes, an_exec_into_an_unprobed_program_and_out_again)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	forks(ROOT, 11);
	execs(11, "static", UNPROBED_STATIC);
	faults(11, 2);
	spawns(ROOT, 12, "busybox", UNPROBED_STATIC);
	faults(12, 3);
	execs(12, "true", UNPROBED_NONE);
	exits(11, 4);
	exits(12, 5);
	waits(ROOT, 12);
	waits(ROOT, 11);
	exits(ROOT, 0);
	expect_in_any_order(ANY_CONDITION, "10<9 sh: exit 0, faults 1\n"
					   "11<10 fork: exec 0, faults 0\n"
					   "11<10 static (unprobed): exit 4, faults 3\n"
					   "12<10 busybox (unprobed): exec 0, faults 5\n"
					   "12<10 true: exit 5, faults 1\n");
}

Test(collector_processes, the_kernel_alone_tells_of_a_static_program_s_children)
{
	launches(ROOT, "busybox", UNPROBED_STATIC);
	forks(ROOT, 11);
	faults(11, 2);
	execs(11, "static", UNPROBED_STATIC);
	forks(ROOT, 12);
	faults(12, 3);
	execs(12, "true", UNPROBED_NONE);
	forks(11, 13);
	exits(11, 4);
	exits(12, 5);
	exits(ROOT, 0);
	expect_in_any_order(ANY_CONDITION, "10<9 busybox (unprobed): exit 0, faults 1\n"
					   "11<10 fork (kernel): exec 0, faults 2\n"
					   "11<10 ? (kernel): unknown 0, faults 1\n"
					   "12<10 true: exit 5, faults 4\n"
					   "13<11 fork (kernel): running 0, faults 0\n");
}

Test(collector_processes, the_exit_record_of_a_setuid_exec_ends_nothing)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	spawns(ROOT, 11, "sudo", UNPROBED_PRIVILEGED);
	spawns(ROOT, 12, "daemon", UNPROBED_PRIVILEGED);
	faults(11, 5);
	execs(11, "true", UNPROBED_NONE);
	exits(11, 6);
	waits(ROOT, 11);
	exits(ROOT, 0);
	expect_in_any_order(ANY_CONDITION, "10<9 sh: exit 0, faults 1\n"
					   "11<10 sudo (unprobed): exec 0, faults 1\n"
					   "12<10 daemon (unprobed): running 0, faults 1\n"
					   "11<10 true: exit 6, faults 0\n");
}

Test(collector_processes, processes_that_reuse_a_pid_stay_apart)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	for (int code = 1; code <= 6; code++) {
		if (code % 3 == 0)
			forks(ROOT, 11);
		else if (code % 3 == 1)
			spawns(ROOT, 11, "spawned", code == 1 ? UNPROBED_STATIC : UNPROBED_NONE);
		else
			vforks(ROOT, 11);
		if (code % 3 == 2)
			execs(11, "execed", code == 2 ? UNPROBED_NONE : UNPROBED_STATIC);
		faults(11, code);
		exits(11, code);
		waits(ROOT, 11);
	}
	exits(ROOT, 0);
	expect_in_any_order(WITHOUT_PERF | WITHOUT_EXIT_INFO,
			    "10<9 sh: exit 0, faults 1\n"
			    "11<10 spawned (unprobed): exit 1, faults 3\n"
			    "11<10 vfork: exec 0, faults 0\n"
			    "11<10 execed: exit 2, faults 3\n"
			    "11<10 fork: exit 3, faults 3\n"
			    "11<10 spawned: exit 4, faults 6\n"
			    "11<10 vfork: exec 0, faults 0\n"
			    "11<10 execed (unprobed): exit 5, faults 6\n"
			    "11<10 fork: exit 6, faults 6\n");
}

Test(collector_processes, lost_records_cost_only_their_own_faults)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	story.loses_records = true;
	forks(ROOT, 11);
	story.loses_records = false;
	faults(11, 2);
	story.loses_records = true;
	execs(11, "true", UNPROBED_NONE);
	story.loses_records = false;
	faults(11, 3);
	spawns(ROOT, 12, "static", UNPROBED_STATIC);
	story.loses_records = true;
	exits(11, 4);
	exits(12, 5);
	story.loses_records = false;
	waits(ROOT, 11);
	waits(ROOT, 12);
	exits(ROOT, 0);
	expect_in_any_order(WITHOUT_EXIT_INFO, "10<9 sh: exit 0, faults 1\n"
					       "11<10 fork: exec 0, faults 2\n"
					       "11<10 true: exit 4, faults 3\n"
					       "12<10 static (unprobed): exit 5, faults 2\n");
}

Test(collector_processes, nothing_from_after_a_cut_is_written)
{
	launches(ROOT, "server", UNPROBED_NONE);
	spawns(ROOT, 11, "early", UNPROBED_NONE);
	exits(11, 3);
	waits(ROOT, 11);
	forks(ROOT, 12);
	faults(12, 2);
	happen((struct fact){ FROM_COLLECTOR, .kind = CUT });
	faults(12, 3);
	faults(ROOT, 3);
	execs(12, "late", UNPROBED_NONE);
	spawns(ROOT, 13, "later", UNPROBED_STATIC);
	forks(13, 14);
	dies(12, SIGTERM);
	dies(ROOT, SIGTERM);
	expect_in_any_order(ANY_CONDITION, "10<9 server: running 0, faults 1\n"
					   "11<10 early: exit 3, faults 2\n"
					   "12<10 fork: running 0, faults 2\n");
}

Test(collector_processes, what_outlives_the_recording_is_written_once_as_running)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	forks(ROOT, 11);
	forks(11, 12);
	exits(ROOT, 0);
	execs(12, "daemon", UNPROBED_NONE);
	faults(12, 2);
	expect_in_any_order(ANY_CONDITION, "10<9 sh: exit 0, faults 1\n"
					   "11<10 fork: running 0, faults 0\n"
					   "12<11 fork: exec 0, faults 0\n"
					   "12<11 daemon: running 0, faults 3\n");
}

Test(collector_processes, a_status_is_awaited_from_the_parent_but_not_for_ever)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	forks(ROOT, 11);
	exits(11, 3);
	story.by_pid[11]->reaped_ns = later(); /* by a wait that the probe does not see */
	begin_trial(0, WITHOUT_EXIT_INFO);
	cr_assert_str_empty(written_at(story.now_ns));
	cr_assert_str_empty(written_at(story.now_ns + PARENT_PATIENCE - STEP));
	cr_assert_str_eq(written_at(story.now_ns + PARENT_PATIENCE + STEP),
			 "11<10 fork: unknown 0, faults 0\n");
	end_trial();
}

Test(collector_processes, a_wait_long_after_the_kernel_s_exit_adds_no_second_process)
{
	uint64_t ended_ns;

	launches(ROOT, "sh", UNPROBED_NONE);
	be_born(11, ROOT); /* by a raw clone */
	faults(11, 2);
	exits(11, 3);
	ended_ns = story.now_ns;
	story.now_ns += 2 * UNCLAIMED_PATIENCE;
	waits(ROOT, 11);
	begin_trial(0, 0);
	cr_assert_str_empty(written_at(ended_ns));
	cr_assert_str_empty(written_at(ended_ns + UNCLAIMED_PATIENCE - STEP));
	cr_assert_str_eq(written_at(ended_ns + UNCLAIMED_PATIENCE + STEP),
			 "11<10 fork (kernel): unknown 0, faults 2\n");
	cr_assert_str_empty(written_at(story.now_ns));
	finish();
	cr_assert_str_eq(take_written(), "10<9 sh: running 0, faults 1\n");
	end_trial();
}

Test(collector_processes, the_collector_s_own_helpers_stay_out)
{
	struct life *helper;

	launches(ROOT, "sh", UNPROBED_NONE);
	helper = be_born(11, COLLECTOR);
	load(helper, UNPROBED_NONE);
	faults(11, 2);
	forks(ROOT, 12);
	exits(11, 0);
	exits(12, 0);
	exits(ROOT, 0);
	expect_in_any_order(ANY_CONDITION, "10<9 sh: exit 0, faults 1\n"
					   "12<10 fork: exit 0, faults 0\n");
}

Test(collector_processes, totals_that_were_read_after_the_cut_leave_out_the_faults_between)
{
	uint64_t read_ns;

	launches(ROOT, "server", UNPROBED_NONE);
	happen((struct fact){ FROM_COLLECTOR, .kind = CUT });
	faults(ROOT, 3);
	read_ns = later();
	faults(ROOT, 2);
	begin_trial(0, 0);
	cr_assert_str_empty(written_at(story.now_ns));
	news_totals(&collector.table, collector.table.claimed[0],
		    (struct fault_totals){ TOTALS_AT_CUT, 100, 0, read_ns });
	news_totals(&collector.table, collector.table.claimed[0],
		    (struct fault_totals){ TOTALS_FROM_PROC, 200, 0, story.now_ns });
	finish();
	cr_assert_str_eq(take_written(), "10<9 server: running 0, faults 1\n");
	cr_assert_eq(collector.last_totals.minor, 97);
	end_trial();
}

Test(collector_processes, nothing_is_written_while_a_stalled_ring_may_hide_the_mark)
{
	const struct process_sink sink = { write_image, forget_process, NULL };
	struct process_table *table = &collector.table;

	launches(ROOT, "sh", UNPROBED_NONE);
	spawns(ROOT, 11, "server", UNPROBED_NONE);
	spawns(ROOT, 12, "static", UNPROBED_STATIC);
	begin_trial(0, 0);
	cr_assert_str_empty(written_at(story.now_ns));
	table->runs[0].awaited_mark = "ready";
	exits(12, 0);
	/* Otherwise it would be held back for its parent's wait, whatever the rings do. */
	news_usage(table, process_table_find(table, 12, NEVER),
		   (struct usage_reading){ .source = READ_BY_PARENT });
	collector.now_ns = story.now_ns;
	tell_exits(0, false);
	news_hellos_read(table, ++collector.now_ns);
	news_ring_read(table,
		       timeline_last_probed(&process_table_find(table, ROOT, NEVER)->timeline),
		       false);
	news_ring_read(table, timeline_last_probed(&process_table_find(table, 11, NEVER)->timeline),
		       true);
	process_rounds_hand_over(table, &sink);
	cr_assert_str_empty(take_written());
	cr_assert_str_eq(written_at(later()), "12<10 static (unprobed): exit 0, faults 2\n");
	end_trial();
}

Test(collector_processes, forks_that_reuse_a_pid_do_not_hide_an_unprobed_child_among_them)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	begin_trial(0, 0);
	cr_assert_str_empty(written_at(story.now_ns));
	for (int code = 1; code <= 4; code++) {
		if (code == 2)
			spawns(ROOT, 11, "static", UNPROBED_STATIC);
		else
			forks(ROOT, 11);
		exits(11, code);
		waits(ROOT, 11);
	}
	/* Rounds between two ticks, which read only the rings that are needed. */
	collector.now_ns = story.now_ns;
	for (int round = 0; round < 4; round++) {
		tell_exits(0, false);
		run_round(false);
	}
	finish();
	cr_assert_str_eq(take_written(), "10<9 sh: running 0, faults 1\n"
					 "11<10 fork: exit 1, faults 0\n"
					 "11<10 static (unprobed): exit 2, faults 2\n"
					 "11<10 fork: exit 3, faults 0\n"
					 "11<10 fork: exit 4, faults 0\n");
	end_trial();
}

Test(collector_processes, a_spawn_is_not_taken_for_the_pid_s_last_owner_whose_exit_is_late)
{
	launches(ROOT, "sh", UNPROBED_NONE);
	forks(ROOT, 11);
	begin_trial(0, WITHOUT_PERF);
	cr_assert_str_empty(written_at(story.now_ns));
	exits(11, 1);
	story.by_pid[11]->reaped_ns = later(); /* by the kernel, as when SIGCHLD is ignored */
	spawns(ROOT, 11, "static", UNPROBED_STATIC);
	collector.now_ns = story.now_ns;
	run_round(true);
	finish();
	cr_assert_str_eq(take_written(), "10<9 sh: running 0, faults 0\n"
					 "11<10 fork: exit 1, faults 0\n"
					 "11<10 static (unprobed): running 0, faults 0\n");
	end_trial();
}

Test(collector_processes, an_exit_during_the_reading_of_hellos_awaits_the_next_reading)
{
	uint64_t asked_ns;

	launches(ROOT, "sh", UNPROBED_NONE);
	begin_trial(0, 0);
	cr_assert_str_empty(written_at(story.now_ns));
	asked_ns = later();
	execs(ROOT, "true", UNPROBED_NONE);
	exits(ROOT, 0);
	collector.now_ns = story.now_ns;
	tell_exits(0, false);
	news_hellos_read(&collector.table, asked_ns);
	harvest(true);
	cr_assert_str_empty(take_written());
	cr_assert_str_eq(written_at(later()), "10<9 sh: exec 0, faults 1\n"
					      "10<9 true: exit 0, faults 1\n");
	end_trial();
}

Test(collector_processes, faults_from_after_the_recording_bring_no_process_back)
{
	launches(ROOT, "daemon", UNPROBED_NONE);
	begin_trial(0, 0);
	cr_assert_str_empty(written_at(story.now_ns));
	finish();
	cr_assert_str_eq(take_written(), "10<9 daemon: running 0, faults 1\n");
	faults(ROOT, 2);
	cr_assert_str_empty(written_at(story.now_ns));
	end_trial();
}
