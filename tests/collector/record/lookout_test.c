/* The tree of processes is whole below filters and sandboxes, or else says that it may not be. */
#include "tests/support/harness.h"

#include <fnmatch.h>
#include <string.h>

static void enter(void)
{
	harness_enter();
	/* Each program lasts long enough to be looked at on a busy machine. */
	ok("echo 'sleep 0.21 & (sleep 0.22; exit 3) & sh -c \"sleep 0.2; exec sleep 0.23\" & "
	   "timeout 0.3 sleep 9; wait; sleep 0.2; exit 4' >job;"
	   "echo 'for i in 1 2 3 4 5 6 7 8 9; do /bin/true $i; done' >short");
}

TestSuite(collector_lookout, .init = enter, .fini = harness_leave, .timeout = 120);

#define DOUBTS "[.processes[] | select(any(.notes[]; .text_code == \"children_unseen\")) | program]"
#define REASONS "[.processes[].unprobed_reason_code // empty] | unique"
#define SHORT_ONES                                                                                 \
	"[images(\"true\") | select(.probed and .exit_code == 0) | .argv[1]] | join(\"\")"

#define require_strace()                                                                           \
	require("command -v python3 && strace -o /dev/null true", "python3 and strace")
#define require_namespaces() require("unshare -rnp true", "user namespaces")

/* An end that no probe has seen may be unknown, but only where the kernel forgets it. */
static void expect_outlines(const char *outlines, const char *pattern)
{
	cr_expect(!fnmatch(pattern, outlines, FNM_EXTMATCH), "expected <%s>, got <%s>", pattern,
		  outlines);
	cr_expect(!strstr(outlines, "unknown") || run("kernel-offers reaped-status").status,
		  "an end is unknown in <%s>", outlines);
}

/* The job has nine processes. */
static void expect_job_as_strace_sees(const char *wrapper, const char *sandbox, int more)
{
	expect_text(ok("%s $SOURCE/tests/tools/tree-against-strace.py %s sh job", wrapper, sandbox),
		    ok("echo %d processes", 9 + more));
}

Test(collector_lookout, the_kernel_reports_all_below_a_filter_that_would_kill_the_probe)
{
	require_fault_sampling();
	require_strace();
	expect_job_as_strace_sees("", "sandbox kills_probes", 1);
	expect_text(query(DOUBTS), "[]");
	expect_text(query("[.processes[] | select(.exe == null)]"), "[]");
	expect_job_as_strace_sees("", "sandbox older_thread", 1);
}

Test(collector_lookout, it_misses_no_short_process_whatever_else_is_recorded)
{
	require_fault_sampling();
	for (const char *const *flags = (const char *[]){ "", "--no-io-uring", "-e faults", NULL };
	     *flags; flags++) {
		ok("onset record -q %s sandbox kills_probes sh short", *flags);
		expect_text(query("[([images(\"true\")] | length), ([.processes[].pid] | unique | "
				  "length), (.processes | length), " DOUBTS "]"),
			    "[9,11,21,[]]");
	}
}

Test(collector_lookout, without_perf_events_it_polls_and_says_that_there_may_be_more)
{
	require_strace();
	expect_job_as_strace_sees("deny perf", "sandbox kills_probes", 1);
	expect_text(query(DOUBTS), "[\"sandbox\"]");
	expect_within(query(REASONS), "seen_in_proc");
	ok("onset show >out; grep 'there may be more processes' out; lacks 'Nothing was lost' "
	   "<out");
}

Test(collector_lookout, explain_and_the_report_say_so_too)
{
	expect_within(ok("deny perf onset explain -- sandbox kills_probes true"),
		      "There may be more processes");
	ok("onset explain --json | jq -e '.notes_code | index(\"children_unseen\")';"
	   "onset report; grep -q 'there may be more processes below' onset-report.html");
	ok("deny perf onset explain -- sandbox kills_ptrace true | lacks 'more processes'");
}

Test(collector_lookout, the_shell_of_a_process_that_has_lost_the_probe_is_listed)
{
	require_fault_sampling();
	ok("cp $BUILD/onset $BUILD/libonset-*.so .; cc -include stdlib.h -include unistd.h -xc - "
	   "-o "
	   "app <<<'int main(void) { return unlink(\"libonset-probe.so\") || system(\"sleep "
	   "0.2\"); }'; ./onset record -q -e none ./app");
	expect_outlines(query("(images(\"sleep\") | outline), .processes[].notes[]"),
			"exec sleep @(exit 0|unknown)");
}

Test(collector_lookout, it_says_so_too_when_records_are_lost)
{
	require_fault_sampling();
	ok("echo 'kill -STOP $1; i=0; while [ $i -lt $2 ]; do (:); i=$((i + 1)); done; kill -CONT "
	   "$1' >flood;"
	   "onset record -q sh -c 'exec taskset -c $(cut -d\" \" -f39 /proc/self/stat) sandbox "
	   "kills_probes sh flood $PPID 3000'");
	expect_within(query(DOUBTS), "sandbox");
}

Test(collector_lookout, a_harmless_filter_stops_nothing)
{
	for (const char *const *filter = (const char *[]){ "kills_ptrace", "bad_filters", NULL };
	     *filter; filter++) {
		ok("deny perf onset record sandbox %s sh short", *filter);
		expect_text(query(SHORT_ONES), "123456789");
		expect_within(ok("onset show"), "Nothing was lost");
	}
}

Test(collector_lookout, a_filter_against_sockets_leaves_the_probe_the_pool)
{
	for (const char *const *filter =
		     (const char *[]){ "kills_sockets", "refuses_sockets", NULL };
	     *filter; filter++) {
		expect_text(ok("deny perf onset record -q sandbox %s env -i sh short", *filter),
			    "status 0");
		expect_text(query(SHORT_ONES), "123456789");
		expect_text(query(DOUBTS), "[\"sandbox\"]");
	}
	record_unharmed("sandbox kills_sockets calls-static exec calls");
}

Test(collector_lookout, a_filter_is_judged_by_every_system_call_of_the_probe)
{
	ok("cd $SOURCE; grep -rhoP 'SYS\\(\\KSYS_\\w+' --exclude-dir=prefetch probe shm | sort -u "
	   ">$OLDPWD/made;"
	   "test -s $OLDPWD/made");
	expect_text(
		ok("grep -oP 'SYS_\\w+' $SOURCE/probe/core/filters.c | sort -u | comm -13 - made"),
		"");
}

Test(collector_lookout, the_probe_reaches_the_collector_from_another_network)
{
	require_namespaces();
	expect_text(ok("onset record -q unshare -rn sh -c 'sh short; calls >/dev/null; "
		       "echo ${ONSET_SESSION%%%%-*} >name; ls -d "
		       "/var/tmp/.onset-$(cat name) /tmp/.onset-$(cat name) 2>/dev/null | wc -l'"),
		    "1");
	expect_text(query(SHORT_ONES), "123456789");
	expect_text(query("images(\"calls\") | steps"), "constructor a b c");
	ok("test ! -e /var/tmp/.onset-$(cat name); test ! -e /tmp/.onset-$(cat name)");
}

Test(collector_lookout, so_it_does_after_clone3)
{
	require_namespaces();
	ok("onset record -q sandbox clones_network sh short");
	expect_text(query(SHORT_ONES), "123456789");
}

Test(collector_lookout, forks_in_a_jail_are_listed)
{
	require_namespaces();
	require_fault_sampling();
	ok("onset record -q -e none sandbox jailed");
	expect_outlines(query("outlines"), "exec sandbox exit 0\n"
					   "fork sandbox @(exit 1|unknown)\n"
					   "fork sandbox @(exit 2|unknown)\n"
					   "fork sandbox @(signal 9|unknown)");
	expect_text(query(".lost_processes, " DOUBTS), "0\n[]");
	ok("deny perf onset record -q -e none sandbox jailed");
	expect_text(query("[.processes[] | program] + " DOUBTS " | length"), "5");
}

#define BWRAP "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs /var/tmp"

Test(collector_lookout, bubblewrap_hides_nothing)
{
	require_program("bwrap");
	require(BWRAP " true", "user namespaces");
	require_fault_sampling();
	require_strace();
	expect_job_as_strace_sees("", BWRAP, 2);
	expect_text(query(DOUBTS), "[]");
}

/* It runs `sh job` as a child, waits, and exits with 7. */
static void build_32_bit_parent(void)
{
	require("cc -m32 -nostdlib -static $SOURCE/tests/targets/parent32.S -o app && "
		"{ : >job; ./app; test $? = 7; }",
		"a kernel that runs 32-bit programs");
	ok("echo 'sleep 0.2; exit 4' >job");
}

Test(collector_lookout, the_children_of_a_32_bit_program_are_listed)
{
	static const char *const launchers[] = { "", "calls exec", "family spawned" };

	build_32_bit_parent();
	require_fault_sampling();
	for (size_t index = 0; index < 2 * sizeof(launchers) / sizeof(*launchers); index++) {
		run("%s onset record -e none %s ./app", index % 2 ? "deny perf" : "",
		    launchers[index / 2]);
		expect_outlines(query("outlines"),
				"*exec app exit 7\nfork app exec\nexec dash @(exit 4|unknown)\n"
				"fork dash exec\nexec sleep @(exit 0|unknown)");
		expect_text(query(DOUBTS), index % 2 ? "[\"app\"]" : "[]");
	}
}

Test(collector_lookout, a_static_program_with_its_own_recorder_asks_only_if_it_can_exec)
{
	ok("build() { echo \"int main(void) { return $2; }\" | cc -static -finstrument-functions "
	   "-include stdlib.h -xc - -xnone $BUILD/libonset.a -o $1; };"
	   "build quiet 0; build app 'system(\"env -i sleep 0.2\")'; deny perf onset record "
	   "./quiet");
	expect_within(ok("onset show"), "Nothing was lost");
	ok("deny perf onset record -q ./app");
	expect_text(query(DOUBTS), "[\"app\"]");
	require_fault_sampling();
	ok("onset record -q ./app");
	expect_text(query("[(images(\"sleep\") | .exit_code), " DOUBTS "]"), "[0,[]]");
}

Test(collector_lookout, below_a_setuid_program_it_polls)
{
	require_root();
	ok("cp /usr/bin/timeout app; chown 65534 app; chmod u+s app");
	for (const char *const *launcher = (const char *[]){ "", "unshare -n sh -c '$0 $*'", NULL };
	     *launcher; launcher++) {
		ok("onset record -q -e none %s ./app 9 sleep 0.3", *launcher);
		expect_text(query("images(\"sleep\") | [.argv, .unprobed_reason_code]"),
			    "[[\"sleep\",\"0.3\"],\"seen_in_proc\"]");
		expect_outlines(query("images(\"sleep\") | outline"),
				"exec sleep @(exit 0|unknown)");
		expect_text(query(DOUBTS), "[\"app\"]");
	}
}

Test(collector_lookout, the_processes_of_another_user_are_listed)
{
	require_root();
	require_fault_sampling();
	require_strace();
	ok("chmod 755 .");
	expect_job_as_strace_sees("", "setpriv --reuid 65534", 0);
	/* setpriv can still read the probe, until its exec. */
	ok("mkdir -m 700 private; cp $BUILD/onset $BUILD/libonset-*.so private");
	expect_job_as_strace_sees("PATH=$PWD/private:$PATH", "setpriv --reuid 65534", 0);
}

Test(collector_lookout, what_bypasses_the_wrappers_still_passes_the_probe_on)
{
	for (const char *const *way = (const char *[]){ "binds_deeply", "opens_namespace", NULL };
	     *way; way++) {
		ok("deny perf onset record -q sandbox %s $TARGETS/calls", *way);
		expect_text(query("[images(\"calls\") | [steps, .exit_code]] | [length, unique]"),
			    "[2,[[\"constructor a b c\",0]]]");
	}
	ok("deny perf onset record -q -e none sandbox binds_deeply /bin/true 1");
	expect_text(query(SHORT_ONES), "11");
}

Test(collector_lookout, an_inline_exec_is_listed_or_doubted)
{
	require_fault_sampling();
	ok("cc -O2 -w $SOURCE/tests/targets/inline_exec.c -o app; onset record ./app "
	   "$TARGETS/calls");
	expect_text(query("[.processes[] | [program, .probed, .end]]"),
		    "[[\"app\",true,\"exec\"],[\"calls\",false,\"exit\"]]");
	ok("deny perf onset record ./app $TARGETS/calls; onset show | lacks 'every process was "
	   "probed'");
}

/* With only faults recorded, a static program has no probe to announce its exec. */
Test(collector_lookout, a_program_starts_before_its_loading_also_after_an_unannounced_exec)
{
	require_fault_sampling();
	ok("onset record -e faults -- onset-prefetch no-list true; onset export --format csv "
	   ">events;"
	   "grep -q '\"true\",\"minor_fault\",.*/ld-' events");
	expect_text(ok("grep '^0,1,' events | sort -s -t, -k9,9n | head -n 1 | cut -d, -f5"),
		    "\"exec\"");
}

/* It has no network, loads no page, and uses its own sandbox unless it is root. */
static void expect_chromium_as_strace_sees(const char *user, const char *flags)
{
	const char *differences = ok(
		"chmod 777 .; mkdir bin; cp $BUILD/onset $BUILD/libonset-*.so "
		"$SOURCE/tests/tools/tree-against-strace.py bin; PATH=$PWD/bin:/usr/bin:$PATH "
		"HOME=$PWD "
		"XDG_CACHE_HOME=$PWD/own-cache DBUS_SESSION_BUS_ADDRESS=disabled: "
		"DBUS_SYSTEM_BUS_ADDRESS=disabled: %s tree-against-strace.py chromium %s "
		"--headless "
		"--disable-gpu --disable-quic --no-first-run --disable-background-networking "
		"--disable-component-update --disable-sync '--host-resolver-rules=MAP * ~NOTFOUND' "
		"--user-data-dir=$PWD/profile --dump-dom about:blank 2>err; grep -q '<html>' err",
		user, flags);

	ok("grep -qxE '[0-9]+ processes' <<<'%.20s'", differences);
	expect_text(query("[.lost_processes, " DOUBTS "]"), "[0,[]]");
}

Test(collector_lookout, chromium_without_its_sandbox)
{
	require_program("chromium");
	require_root();
	require_strace();
	expect_chromium_as_strace_sees("$(unshare -n echo unshare -n || true)", "--no-sandbox");
}

Test(collector_lookout, chromium_in_its_sandbox)
{
	require_program("chromium");
	require_namespaces();
	require_fault_sampling_without_root();
	require_strace();
	expect_chromium_as_strace_sees(
		ok("[ $(id -u) != 0 ] || echo $(unshare -n echo unshare -n || true) "
		   "setpriv --reuid 65534 --regid 65534 --clear-groups"),
		"");
	expect_within(query(REASONS), "seen_by_kernel");
}
