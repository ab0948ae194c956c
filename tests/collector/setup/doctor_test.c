/* Takes each thing away, and sees that the doctor notices that one. */
#include "tests/support/harness.h"

SHELL_SUITE(collector_doctor);

/* Runs `onset doctor` after `setting`, and keeps its JSON. Returns the exit status. */
static int examine(const char *setting)
{
	const int status = run("%s onset doctor --json >found", setting).status;

	/* Whatever does not work comes with a loss and a fix, and nothing else does. */
	ok("jq -e 'all(.checks[]; .detail != \"\" and (.state == \"works\") == (.lost == null) and "
	   "(.lost == null) == (.fix == null))' found");
	return status;
}

static const char *found(const char *name)
{
	return ok("jq -r '.checks[] | select(.name == \"%s\") | "
		  "\"\\(.state): \\(.detail) | \\(.fix)\"' found",
		  name);
}

/* With "" for the words, it checks the state alone. */
static void expect_found(const char *name, const char *state, const char *words)
{
	const char *finding = found(name);

	cr_expect(!strncmp(finding, state, strlen(state)), "%s is not %s: %s", name, state,
		  finding);
	if (*words)
		expect_within(finding, words);
}

Test(collector_doctor, a_sound_machine_passes_and_nothing_is_left_behind)
{
	ok("mkdir tmp");
	cr_expect_eq(examine("TMPDIR=$PWD/tmp XDG_CACHE_HOME=$PWD/cache"), 0);
	expect_found("libraries", "works", "libonset-probe.so");
	expect_found("shared memory", "works", "4096 processes");
	expect_found("cache", "works", "cache/onset");
	expect_found("recording", "works", "first calls");
	expect_found("GNU ld", "works", "given order");
	expect_text(ok("find . -type f ! -name '*.armed' ! -path '*/.lists/*' -o -path './tmp/*'"),
		    "./found");
	expect_within(ok("onset doctor"), "onset can record here.");
}

Test(collector_doctor, ptrace_is_optional)
{
	require("strace -o /dev/null true", "strace");
	cr_expect_eq(examine(""), 0);
	expect_found("ptrace", "works", "");
	cr_expect_eq(examine("deny ptrace"), 0);
	expect_found("ptrace", "missing", "ptrace_scope");
}

Test(collector_doctor, io_uring_is_optional)
{
	require_io_uring();
	examine("");
	expect_found("io_uring", "works", "");
	cr_expect_eq(examine("deny io_uring_setup"), 0);
	expect_found("io_uring", "missing", "not permitted");
	cr_expect_eq(examine("deny io_uring_enter"), 0);
	expect_found("io_uring", "missing", "not implemented");
	expect_found("recording", "works", "");
	cr_expect_eq(examine("deny io_uring_setup,epoll"), 1);
	expect_found("recording", "broken", "");
	expect_found("io_uring", "missing", "allow epoll_create1");
}

Test(collector_doctor, perf_events_and_counters_are_optional)
{
	cr_expect_eq(examine("deny perf"), 0);
	expect_found("perf events", "missing", "sysctl kernel.perf_event_paranoid=2");
	expect_found("counters", "missing", "refuses perf events");
	ok("deny perf onset doctor | grep -A 2 '^missing  perf events' >text;"
	   "grep 'lost: the place and time' text; grep 'fix:  as root' text");
}

Test(collector_doctor, perf_events_and_counters_are_really_read)
{
	require_fault_sampling();
	examine("ONSET_TEST_SOFTWARE_COUNTER=1");
	expect_found("perf events", "works", "sampled");
	expect_found("counters", "works", "stand-in events");
}

Test(collector_doctor, shared_memory_is_needed)
{
	cr_expect_eq(examine("deny memfd"), 1);
	expect_found("shared memory", "broken", "memfd_create");
	expect_found("recording", "broken", "shared memory");
	expect_within(run("deny memfd onset doctor").out, "cannot record calls");
	cr_expect_eq(examine("ulimit -f 1000000;"), 0);
	expect_found("shared memory", "limited", "ulimit -f");
}

Test(collector_doctor, code_that_cannot_be_armed_is_found_by_recording)
{
	cr_expect_eq(examine("deny writable_code"), 0);
	cr_expect_eq(examine("deny armed_copies"), 1);
	expect_found("recording", "broken", "may not map its armed copy");
}

Test(collector_doctor, the_cache_falls_back_and_then_fails)
{
	ok("touch file");
	cr_expect_eq(examine("XDG_CACHE_HOME=$PWD/file TMPDIR=$PWD"), 0);
	expect_found("cache", "limited", "onset-cache-");
	cr_expect_eq(examine("XDG_CACHE_HOME=$PWD/file TMPDIR=$PWD/file"), 1);
	expect_found("cache", "broken", "Not a directory");
	cr_expect_eq(examine("ulimit -f 100;"), 1);
	expect_found("cache", "broken", "File too large");
}

Test(collector_doctor, eviction_is_checked_and_not_taken_on_trust)
{
	cr_expect_eq(examine("deny fadvise"), 0);
	expect_found("eviction", "missing", "on a disk");
	require("stat -f -c %T . | grep -Ex 'ext2/ext3|xfs|btrfs'", "a plain disk");
	examine("XDG_CACHE_HOME=$PWD");
	expect_found("eviction", "works", "this folder and in onset's cache");
	require("stat -f -c %T /dev/shm | grep -x tmpfs", "tmpfs");
	examine("XDG_CACHE_HOME=$PWD env -C /dev/shm");
	expect_found("eviction", "limited", "this folder: it is on tmpfs");
}

Test(collector_doctor, a_missing_or_damaged_library_is_named)
{
	ok("mkdir bin; cp $BUILD/onset bin");
	cr_expect_eq(examine("PATH=$PWD/bin:$PATH"), 1);
	expect_found("libraries", "broken", "libonset-probe.so: cannot read");
	ok("cp $BUILD/libonset-probe.so bin; echo >bin/libonset-prepare.so");
	cr_expect_eq(examine("PATH=$PWD/bin:$PATH"), 1);
	expect_found("libraries", "broken", "libonset-prepare.so: cannot load");
}

Test(collector_doctor, a_linker_must_really_follow_the_order)
{
	require("command -v ld.lld && command -v ld.gold", "lld and gold");
	examine("");
	expect_found("lld", "works", "");
	expect_found("gold", "works", "");
	ok("mkdir bin; cat >bin/cc <<END\n"
	   "#!/bin/sh\n"
	   "case \\$2 in *lld) shift 4 ;; *gold) echo no gold here; exit 1 ;; esac\n"
	   "exec $(command -v cc) \"\\$@\"\n"
	   "END\n"
	   "chmod +x bin/cc");
	cr_expect_eq(examine("PATH=$PWD/bin:$PATH"), 0);
	expect_found("lld", "missing", "ignores the order");
	expect_found("gold", "missing", "no gold here");
	expect_found("GNU ld", "works", "");
	cr_expect_eq(examine("PATH=$BUILD"), 0);
	expect_found("GNU ld", "missing", "install a C compiler");
}
