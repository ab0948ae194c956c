#include "tests/support/adversity.h"
#include "tests/support/prefetching.h"

SHELL_SUITE(collector_prefetch);

#define AS_ANOTHER_USER "setpriv --reuid 4242 --regid 4242 --clear-groups "
#define EVERY_MAPPING                                                                              \
	"./reader touch a 100 unmap a 200 discard a 300 remap a 400 fork a 500 thread a 600 "      \
	"exec a 700"

/* Whether ./list has that page of `a`. */
static bool lists_page(int page)
{
	return !run("awk '$4 ~ /\\/a$/ { print $3 }' list | tr , '\\n' | "
		    "awk -F- '$1 <= %d && %d <= $NF { found = 1 } END { exit !found }'",
		    page, page)
			.status;
}

Test(collector_prefetch, every_kind_of_read_is_listed_in_order_also_of_a_static_program)
{
	place_reader("-static");
	ok("deny perf onset prefetch -o list -- sh -c './reader read b 900 pread a 50 preadv b 10;"
	   "./reader sendfile a 700 splice a 20 pread b 900'");
	expect_text(listed_ranges(), "b:900 a:50 b:10 a:700 a:20");
	ok("grep -q /reader$ list; test \"$(head -n 1 list)\" = 'onset-prefetch 1'");
}

Test(collector_prefetch, touched_pages_are_found_however_their_mapping_ends)
{
	static const char *const prefixes[] = { "", "deny userfaultfd" };

	place_reader("");
	for (size_t index = 0; index < sizeof(prefixes) / sizeof(*prefixes); index++) {
		ok("%s onset prefetch -o list -- " EVERY_MAPPING, prefixes[index]);
		for (int page = 100; page <= 700; page += 100)
			cr_expect(lists_page(page), "%s: page %d", prefixes[index], page);
	}
	expect_failure(run("deny userfaultfd onset prefetch -o list true"), 0, "the neighbours");
}

Test(collector_prefetch, only_touched_pages_are_listed_and_in_order_where_the_kernel_allows)
{
	place_reader("");
	ok("onset prefetch -o list -- ./reader touch b 800 pause a 0 touch a 300 pause a 0 "
	   "fork b 100");
	if (run("kernel-offers async-userfaultfd").status)
		cr_expect(lists_page(300));
	else
		expect_text(listed_ranges(), "b:800 a:300 b:100");
}

Test(collector_prefetch, another_users_files_are_learnt_and_prefetched_without_root)
{
	require_root();
	place_reader("");
	ok(PREFETCH_WORDS
	   "cp $BUILD/onset $BUILD/onset-prefetch .; mkdir -m 777 out; "
	   "user='" AS_ANOTHER_USER "';"
	   "$user ./onset prefetch -o out/list -- ./reader touch a 300 pread b 7; cp out/list .;"
	   "evict a b; $user ./onset-prefetch list true; await_pages 1 b");
	cr_expect(lists_page(300));
}

Test(collector_prefetch, the_command_keeps_its_streams_descriptors_and_environment)
{
	ok("echo 'cat; ls /proc/$$/fd; env | grep -v ^_=; echo error >&2' >script;"
	   "echo input | sh script >plain 2>&1;"
	   "echo input | onset prefetch -q -o list sh script >traced 2>&1; cmp plain traced");
}

Test(collector_prefetch, small_gaps_are_closed_and_passing_files_are_left_out)
{
	place_reader("");
	ok("onset prefetch -o list -- sh -c './reader pread a 12 pread a 10 pread a 500 pread b 3;"
	   "echo more >>b; cp a gone; cat gone /proc/self/stat >/dev/null; rm gone'; "
	   "lacks '/gone$\\|/b$\\| /proc/' <list;"
	   "onset prefetch -o list -- ./reader pread a 12 pread a 10 pread a 500");
	expect_text(listed_ranges(), "a:10-12 a:500");
}

Test(collector_prefetch, append_interleaves_the_scenarios_and_drops_what_is_stale)
{
	place_reader("");
	ok("onset prefetch --append -o list -- ./reader pread a 100 pread a 300 pread b 1; "
	   "touch -d yesterday b");
	expect_failure(run("onset prefetch --append -o list ./reader pread a 100 pread a 200"), 0,
		       "dropped 1 stale entry");
	expect_text(ok("echo %s | xargs -n 1 | sort | xargs", listed_ranges()),
		    "a:100 a:200 a:300");
	ok("seq 400 100 900 | xargs -P 6 -n 1 onset prefetch -q --append -o list ./reader pread a");
	expect_text(ok("echo %s | wc -w", listed_ranges()), "9");
}

Test(collector_prefetch, a_servers_list_ends_at_its_goal)
{
	static const char *const goals[] = { "--until ready", "--until-output up" };

	place_reader("");
	ok("echo 'trap \"./reader pread b 9; exit\" TERM; ./reader pread a 5; echo $$ >pids; "
	   "echo up; onset mark ready; sleep 60 & wait' >server");
	for (size_t index = 0; index < sizeof(goals) / sizeof(*goals); index++) {
		ok("onset prefetch -o list %s sh server", goals[index]);
		expect_text(listed_ranges(), "a:5");
		expect_all_ended("pids");
	}
}

Test(collector_prefetch, an_interrupted_run_is_kept_and_a_daemon_goes_on_untraced)
{
	place_reader("");
	expect_failure(run("mkfifo up; onset prefetch -o list sh -c './reader pread a 5; echo >up; "
			   "exec sleep 60' & read line <up; kill $!; wait $!"),
		       143, "list has");
	expect_text(listed_ranges(), "a:5");
	expect_text(ok("mkfifo go; onset prefetch -o list sh -c '(read line <go; "
		       "grep TracerPid /proc/self/status >up) &' 2>said; echo >go; cat up;"
		       "grep -q 'left processes running' said"),
		    "TracerPid:\t0");
}

Test(collector_prefetch, a_failure_of_its_own_leaves_what_was_there)
{
	ok("onset prefetch -o list true; cp list before; echo text >other");
	expect_failure(run("onset prefetch -o list no-such-program"), 127, "command not found");
	expect_failure(run("onset prefetch -o list ./other"), 126, "cannot run it");
	expect_failure(run(WITHOUT_LEAK_CHECK "deny ptrace onset prefetch -o list touch ran"), 125,
		       "cannot trace");
	expect_failure(run("onset prefetch -o other touch ran"), 125, "it is no prefetch list");
	expect_failure(run("onset prefetch -o no/list touch ran"), 125, "no/list");
	expect_failure(run("onset prefetch true"), 125, "needs -o LIST");
	ok("cmp list before; grep -qx text other; test ! -e ran");
}

Test(collector_prefetch, it_ends_as_the_command_did_and_keeps_what_that_used)
{
	static const struct {
		const char *options, *ending;
		int status;
		const char *message;
	} cases[] = { { "", "exit 3", 3, "failed with status 3" },
		      { "", "kill -KILL $$", 137, "was ended by SIGKILL" },
		      { "--until never", "true", 0, "ended before the mark" },
		      { "--timeout ${ONSET_TEST_SLOWNESS:-2}", "sleep 60", 124, "timed out" } };

	place_reader("");
	for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++) {
		expect_failure(
			run("rm -f list; onset prefetch -o list %s sh -c './reader pread a 5; %s'",
			    cases[index].options, cases[index].ending),
			cases[index].status, cases[index].message);
		expect_text(listed_ranges(), "a:5");
	}
}

Test(collector_prefetch, threads_signals_and_job_control_work_as_usual)
{
	ok("echo 'threads; trap \"echo caught\" USR1; kill -USR1 $$; sh -c \"kill -STOP \\$\\$; "
	   "echo on\" & "
	   "until grep -q \"^State:.[Tt]\" /proc/$!/status && sleep .2; do :; done; echo stopped; "
	   "kill -CONT $!; wait; seq 40 | xargs -P 8 -n 1 true' >script;"
	   "sh script >plain; onset prefetch -o list sh script | cmp - plain; grep -q caught "
	   "plain");
}

Test(collector_prefetch, a_privileged_program_gets_its_rights_and_is_named)
{
	require_root();
	ok("cp $BUILD/onset /usr/bin/id .; chmod u+s id; mkdir -m 777 out");
	require("test $(" AS_ANOTHER_USER "./id -u) = 0", "a folder that allows setuid");
	for (int is_first = 0; is_first < 2; is_first++) {
		const struct outcome outcome =
			run(AS_ANOTHER_USER "./onset prefetch -o out/list %s ./id -u",
			    is_first ? "" : "env");

		expect_failure(outcome, 0, "may lack files of id: it ran untraced");
		expect_text(outcome.out, "0");
	}
}

Test(collector_prefetch, a_debugger_and_a_leak_check_get_their_processes)
{
	require_injection();
	expect_failure(run("onset prefetch -o list strace -o calls ls"), 0, "to a debugger");
	ok("grep -q execve calls; cp $TARGETS/self_tracer app");
	for (int is_child = 0; is_child < 2; is_child++)
		expect_failure(run("onset prefetch -o list ./app %s", is_child ? "child" : ""), 0,
			       "may lack files of app: it was handed over to a debugger");
}

Test(collector_prefetch, a_process_that_fails_to_trace_itself_is_followed_on)
{
	place_reader("");
	ok("cc -include sys/ptrace.h -include unistd.h -xc - -o app <<<'int main(int count, char "
	   "**words) { ptrace(PTRACE_SEIZE, getpid(), 0, 0); return execv(words[1], words + 1); }';"
	   "onset prefetch -o list ./app ./reader pread a 5");
	expect_text(listed_ranges(), "a:5");
}

Test(collector_prefetch, what_it_cannot_see_is_said)
{
	require_private_mounts();
	place_reader("");
	expect_failure(run("mkdir sub view; ln a sub/a; onset prefetch -o list " IN_PRIVATE_MOUNTS
			   "'mount --bind sub view; ./reader pread view/a 5'"),
		       0, "may lack files of reader: it has files in another mount namespace");
	expect_failure(
		run("cp reader hidden; chmod 111 hidden; cp $BUILD/onset .; mkdir -m 777 out;"
		    "$([ $UID = 0 ] && echo " AS_ANOTHER_USER ") ./onset prefetch -o out/list "
		    "./hidden pread a 5"),
		0, "may lack files of hidden: it may not be inspected");
	require_io_uring();
	expect_failure(run("onset prefetch -o list kernel-offers io_uring"), 0, "through io_uring");
}

Test(collector_prefetch, a_wrapped_command_s_list_does_not_name_itself)
{
	ok("onset prefetch -o list true; onset prefetch --append -o list onset-prefetch list true;"
	   "lacks '/list$' <list; onset prefetch --check list");
}

Test(collector_prefetch, check_names_each_stale_entry_once)
{
	struct outcome outcome;

	place_reader("");
	ok("cp a c; onset prefetch -o list ./reader pread a 1 pread b 1 pread a 90 pread c 1;"
	   "onset prefetch --check list >stale; test ! -s stale; sed -i '2i 12 x' list; echo >>a; "
	   "rm b");
	outcome = run("set -o pipefail; onset prefetch --check list | sed \"s|$PWD/||\"");
	expect_failure(outcome, 3, "write it again");
	expect_text(outcome.out, "damaged     line 2\nchanged     a\ngone        b");
	expect_failure(run("echo onset-prefetch 2 >list; onset prefetch --check list"), 1,
		       "only prefetch lists of version 1");
}

Test(collector_prefetch, any_file_name_survives_the_list)
{
	place_reader("");
	ok(PREFETCH_WORDS
	   "name=$'x\\\\ \\n\\xff# '; mv a \"$name\"; "
	   "onset prefetch -o list ./reader pread \"$name\" 5; ln \"$name\" a;"
	   "onset prefetch --check list; evict a; onset-prefetch list true;"
	   "await_pages 1 a; cp reader \"$name.x\"; onset prefetch -o list ./\"$name.x\";"
	   "grep -aqF 'x\\134 \\012' list");
}
