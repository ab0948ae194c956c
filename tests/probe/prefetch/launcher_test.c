#include "tests/support/adversity.h"
#include "tests/support/prefetching.h"

SHELL_SUITE(probe_launcher);

/* The last entry is beyond the head start, so it is left to the reader. */
static void write_cold_list(void)
{
	require_eviction();
	ok(PREFETCH_WORDS "head -c 8M /dev/urandom >a; head -c 1M a >b; sync a b; evict a b;"
			  "{ echo onset-prefetch 1; entry 0-2047 a; entry 3,10-19,255 b; } >list");
}

Test(probe_launcher, it_reads_just_what_the_list_names_with_or_without_a_reader)
{
	static const char *const prefixes[] = { "", "deny clone" };

	write_cold_list();
	for (size_t index = 0; index < sizeof(prefixes) / sizeof(*prefixes); index++)
		ok(PREFETCH_WORDS "evict a b; %s onset-prefetch list true; await_pages 12 b;"
				  "await_pages 2048 a",
		   prefixes[index]);
	ok(PREFETCH_WORDS "evict a b; deny fadvise onset-prefetch list true");
}

Test(probe_launcher, the_command_sees_no_difference)
{
	static const char *const prefixes[] = { "", "./subreaper", "env --block-signal=CHLD",
						"env --ignore-signal=CHLD" };

	write_cold_list();
	ok("echo 'int main(int n, char **a) { prctl(PR_SET_CHILD_SUBREAPER, 1); "
	   "execvp(a[1], a + 1); }' | cc -include sys/prctl.h -include unistd.h -xc - -o subreaper;"
	   "echo 'int main(int n, char **a, char **e) { sigset_t set; sigpending(&set);"
	   "printf(\"%%d %%d\\n\", waitpid(-1, 0, WNOHANG | __WALL), sigismember(&set, SIGCHLD));"
	   "sigprocmask(0, 0, &set); for (int s = 1; s < 32; s++) printf(\"%%d%%d\", "
	   "sigismember(&set, s), signal(s, SIG_DFL) == SIG_IGN);"
	   "system(\"ulimit -a; umask; pwd\");"
	   "for (int fd = 0; fd < 99; fd++) printf(\"%%d\", fcntl(fd, F_GETFD));"
	   "while (*a) puts(*a++); for (; *e; e++) if (**e != 95) puts(*e); return 7; }' | "
	   "cc -include stdio.h -include stdlib.h -include fcntl.h -include sys/wait.h -xc - -o "
	   "look");
	for (size_t index = 0; index < sizeof(prefixes) / sizeof(*prefixes); index++)
		ok(PREFETCH_WORDS "evict a b; exits 7 %s ./look '' -- x >plain <&-;"
				  "exits 7 %s onset-prefetch list -- ./look '' -- x >launched <&-;"
				  "cmp plain launched; await_pages 12 b",
		   prefixes[index], prefixes[index]);
}

Test(probe_launcher, a_pid_namespace_gets_no_other_process)
{
	require("unshare -Urpf true", "user namespaces");
	write_cold_list();
	ok(PREFETCH_WORDS
	   "test $(unshare -Urpf onset-prefetch list sh -c 'true & echo $!') = 2; await_pages 12 b;"
	   "evict a b; test $(unshare -Urp onset-prefetch list sh -c 'true & echo $!') -gt 0");
}

Test(probe_launcher, a_warm_start_starts_no_process_and_opens_few_files)
{
	require_injection();
	ok(PREFETCH_WORDS "echo text >a; line=$(entry 0 a); echo onset-prefetch 1 >list;"
			  "for i in $(seq 5000); do echo \"$line\"; done >>list;"
			  "strace -o calls -e clone,openat onset-prefetch list true;"
			  "lacks clone <calls; test $(grep -c '/a\"' calls) -le 16");
}

/* Of the 8 MiB in `b`, it must not ask for more than 2 before the first has arrived. */
Test(probe_launcher, the_reader_waits_for_the_disk_as_it_goes_and_the_launcher_never)
{
	require_injection();
	write_cold_list();
	ok(PREFETCH_WORDS
	   "cp a b; sync b; entry 0-2047 b >>list; for prefix in '' 'deny clone'; do evict a b;"
	   "strace -fy -o calls -e fadvise64,pread64 $prefix onset-prefetch list true;"
	   "awk '/\\/b>/ && /WILLNEED/ { if (++asked > most) most = asked } "
	   "/pread64.*\\/b>/ { asked = 0 } END { print most }' calls; done >most");
	ok("{ read paced; read unpaced; } <most; test $paced -le 16; test $unpaced -ge 64");
}

/* Only a cold start forks, and the child's faults show in the command's figures. */
Test(probe_launcher, it_tells_cold_from_warm_also_where_every_read_may_wait)
{
	write_cold_list();
	ok(PREFETCH_WORDS
	   "faults() { deny nowait onset-prefetch list cut -d' ' -f11 /proc/self/stat; };"
	   "test $(faults) -gt 0; await_pages 12 b; cat a b >/dev/null; test $(faults) = 0");
}

Test(probe_launcher, no_list_fails_the_command)
{
	write_cold_list();
	ok("mkfifo fifo; mkdir folder; touch empty; sed 1s/1/2/ list >newer;"
	   "for name in missing fifo folder empty newer a /dev/zero ''; do "
	   "exits 5 onset-prefetch \"$name\" sh -c 'exit 5'; done; test $(fincore -no PAGES b) = 0;"
	   "for size in $(seq 1 3 $(wc -c <list)); do head -c $size list >cut;"
	   "onset-prefetch cut true; done");
}

Test(probe_launcher, damaged_lines_and_changed_files_spoil_no_other_entry)
{
	write_cold_list();
	ok(PREFETCH_WORDS
	   "{ printf '\\xef\\xbb\\xbfonset-prefetch 1\\r\\n\\n'; entry 0-9 a; touch -d yesterday a;"
	   "entry 9-0 a; entry 0-99999999999999999999 a; entry 9000 a; entry $(seq -s, 33) a;"
	   "head -c 50000 /dev/zero; echo; entry 1 a | sed \"s|$PWD/||\";"
	   "printf ' %%s \\r' \"$(entry 5-7 b)\"; } >list; sync a; evict a;"
	   "onset-prefetch list true; await_pages 3 b; test $(fincore -no PAGES a) = 0");
}

/* So what takes a name after the look at it cannot be opened in its place. */
Test(probe_launcher, it_opens_only_regular_files_and_none_by_its_name)
{
	require_injection();
	write_cold_list();
	ok(PREFETCH_WORDS
	   "mkfifo fifo; mkdir folder; ln -s fifo link; ln -s /dev/null device;"
	   "for name in fifo folder link device; do echo 1 $(stat -Lc %%Y $name) 0 $PWD/$name;"
	   "entry 0 $name; done >>list; strace -ffy -o calls -e openat onset-prefetch list "
	   "calls-static;"
	   "grep -h openat calls.* | grep -v O_PATH >opens; lacks -v '\"/proc/self/fd/' "
	   "<opens;"
	   "grep -q '/b>$' opens; lacks 'fifo\\|folder\\|null' <opens");
}

Test(probe_launcher, its_work_is_bounded_for_any_list)
{
	require_injection();
	ok(PREFETCH_WORDS
	   "truncate -s 1T huge; line=$(entry $(yes 0-268435455 | head -n 32 | paste -sd,) huge);"
	   "{ echo onset-prefetch 1; for i in $(seq 99); do echo \"$line\"; done; } >list;"
	   "strace -o calls -e fadvise64,preadv2 -e inject=preadv2:error=EAGAIN "
	   "deny clone,fadvise onset-prefetch list true; test $(grep -c WILLNEED calls) = 8192;"
	   "truncate -s 1T list; timeout 10 onset-prefetch list true");
	expect_failure(run("onset prefetch --check list"), 1, "at most 16 MiB");
}

Test(probe_launcher, it_needs_no_other_file)
{
	require_private_mounts();
	ok("mkdir root; cp $BUILD/onset-prefetch $TARGETS/calls-static root; "
	   "onset prefetch -o root/list calls-static >plain;"
	   "unshare -UrR root /onset-prefetch /list /calls-static | cmp - plain");
}

Test(probe_launcher, it_finds_and_fails_as_env_does)
{
	ok("echo 'echo \"$1\"' >bare; chmod +x bare; touch plain;"
	   "test $(PATH=$PATH:$PWD onset-prefetch list bare word) = word;"
	   "env -i $BUILD/onset-prefetch list true; onset-prefetch --help | grep -q usage;"
	   "readelf -d $BUILD/onset-prefetch | grep -q 'no dynamic section'");
	expect_failure(run("onset-prefetch list no-such-program"), 127, "command not found");
	expect_failure(run("onset-prefetch list ./plain"), 126, "./plain: cannot run it");
	expect_failure(run("onset-prefetch list"), 2, "usage:");
}

Test(probe_launcher, a_recording_follows_its_forks_and_its_exec)
{
	require_injection();
	write_cold_list();
	ok("deny perf onset record --wait-all -- onset-prefetch list true");
	expect_text(query("[.processes[] | [program, .start, .probed, .notes]] | sort"),
		    "[[\"onset-prefetch\",\"exec\",true,[]],[\"onset-prefetch\",\"fork\",true,[]],"
		    "[\"onset-prefetch\",\"fork\",true,[]],[\"true\",\"exec\",true,[]]]");
}

Test(probe_launcher, a_wrapper_puts_it_in_front_of_a_program)
{
	write_cold_list();
	ok(PREFETCH_WORDS "mkdir bin; PATH=$PWD/bin:$PATH; onset-wrap prefetch calls list;"
			  "(cd /; calls) >wrapped; await_pages 12 b; onset-wrap remove calls;"
			  "test ! -e bin/calls; hash -r; calls | cmp - wrapped");
	expect_failure(run("onset-wrap prefetch -d bin calls missing"), 1, "no such list");
}
