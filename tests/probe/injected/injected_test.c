/* Static and musl programs, which get the probe from the collector. */
#include "tests/support/harness.h"
#include "tests/support/programs.h"

#include <stdlib.h>

SHELL_SUITE(probe_injected);

/* musl lacks two functions of family.c. */
#define MUSL "musl-gcc -Dclosefrom=close '-Dexecveat(...)=syscall(SYS_execveat,__VA_ARGS__)'"

static const char *const compilers[] = { "cc -static", "cc -static-pie", MUSL " -static", MUSL };

/* The body has each as `*compiler`. */
#define EACH_COMPILER                                                                              \
	require_program("musl-gcc");                                                               \
	for (const char *const *compiler = compilers;                                              \
	     compiler < compilers + sizeof(compilers) / sizeof(*compilers); compiler++)

static void build(const char *compiler, const char *source)
{
	ok("%s -O2 -w -D_GNU_SOURCE $SOURCE/tests/targets/%s.c -o app", compiler, source);
}

static void expect_whole(void)
{
	expect_text(query("[.lost_events, (.processes[] | .unprobed_reason_code // empty, "
			  ".notes[]?.text)]"),
		    "[0]");
}

Test(probe_injected, however_it_is_started_it_has_its_first_calls)
{
	static const char *const launchers[] = {
		"",
		"calls exec",
		"family spawned",
		"sh -c '\"$@\"; exit $?' -",
		"env -i",
		"calls-static exec",
		"./injected from_thread",
	};

	build("cc", "injected");
	ok("mv app injected");
	EACH_COMPILER
	{
		build(*compiler, "calls");
		for (size_t index = 0; index < sizeof(launchers) / sizeof(*launchers); index++) {
			record_unharmed(ok("cat <<'END'\n%s ./app fail\nEND", launchers[index]));
			expect_text(query("images(\"app\") | [outline, .argv[1]]"),
				    "[\"exec app exit 7: constructor a b c\",\"fail\"]");
			expect_whole();
		}
	}
	ok("echo \"#!$PWD/app never\" >script; chmod +x script");
	record_unharmed("./script");
	expect_text(query("outlines"), "exec app exit 0: constructor a b c never");
}

Test(probe_injected, it_finds_itself_as_in_a_plain_run)
{
	EACH_COMPILER
	{
		build(*compiler, "injected");
		record_unharmed("$PWD/app surroundings");
		record_unharmed("./app without_signals ./app surroundings");
		record_unharmed("./app from_thread ./app surroundings");
		expect_text(query("[.processes[].probed]"), "[true,true]");
		record_unharmed("./app threads");
		expect_whole();
		ok("onset record -e time ./app threads");
	}
}

Test(probe_injected, its_children_are_those_of_a_dynamic_build)
{
	static const char *const ways[] = {
		"forked",
		"forked raw",
		"vforked threaded",
		"cloned",
		"spawned calls kill",
		"failed_exec",
		"cleared execve $TARGETS/calls",
		"cleared fexecve $TARGETS/calls-static",
		"cleared posix_spawn $TARGETS/calls",
		"reaps",
	};
	/* A spawn's child runs the module's own code, and so has an image before its exec. */
	const char *tree = "[.processes[] | select(.end != \"exec\" or .start == \"exec\") | "
			   "select(.argv[1] != \"pause\") | outline | sub(\"family\"; \"app\")]";
	const char *expected[sizeof(ways) / sizeof(*ways)];

	for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
		run("onset record family %s", ways[index]);
		expected[index] = query("%s", tree);
	}
	EACH_COMPILER
	{
		build(*compiler, "family");
		for (size_t index = 0; index < sizeof(ways) / sizeof(*ways); index++) {
			/* As before Linux 6.15, where statuses come from the parents' waits. */
			ok("deny pidfd_info onset record ./app %s", ways[index]);
			expect_text(query("%s", tree), expected[index]);
		}
	}
}

Test(probe_injected, threads_spawn_at_once)
{
	require_program("musl-gcc");
	for (size_t index = 0; index < 3; index++) {
		build(index ? compilers[index * 2 - 2] : "cc", "injected");
		ok("onset record -e none ./app spawns_together calls-static");
		expect_text(query("[images(\"calls-static\") | select(.probed)] | length"), "60");
		expect_whole();
	}
}

Test(probe_injected, no_other_wait_of_the_collector_takes_a_stop)
{
	require("strace -o /dev/null true", "strace");
	build("cc", "injected");
	/* The delay leaves time for a stop between any two waits. */
	ok("ASAN_OPTIONS=detect_leaks=0 timeout -s KILL 60 strace -o /dev/null -e "
	   "inject=waitid:delay_enter=1000 onset record -e none ./app spawns_ahead calls-static");
	expect_text(query("[images(\"calls-static\") | select(.probed)] | length"), "120");
}

Test(probe_injected, a_failed_exec_or_spawn_leaves_no_tracer)
{
	ok("install -m 644 $TARGETS/calls-static locked");
	for (size_t index = 0; index < 2; index++) {
		build(index ? "cc" : compilers[0], "injected");
		record_unharmed("./app refused ./locked");
		expect_text(query(".processes[0] | outline"), "exec app exit 0: last");
	}
}

Test(probe_injected, a_program_can_trace_its_children)
{
	for (size_t index = 0; index < 2; index++) {
		build(index ? "cc" : compilers[0], "injected");
		record_unharmed("./app attaches_at_once calls-static pause");
		record_unharmed("./app debugs calls-static fail");
		expect_text(query(".processes[-1] | [.unprobed_reason_code, .exit_code]"),
			    "[\"injection_refused\",7]");
	}
}

Test(probe_injected, signals_and_stops_reach_a_program_at_its_exec)
{
	build("cc", "injected");
	record_unharmed("./app signals_early calls-static pause");
	ok("onset record --wait-all ./app signals_early calls-static pause");
}

Test(probe_injected, the_libraries_of_a_musl_program_are_armed_before_their_constructors)
{
	require_program("musl-gcc");
	ok("musl-gcc -O2 -fPIC -shared $SOURCE/tests/targets/plugin.c -o plugin.so;"
	   "musl-gcc -O2 $SOURCE/tests/targets/calls.c -Wl,--no-as-needed ./plugin.so -o linked");
	record_unharmed("./linked");
	expect_text(query("outlines"), "exec linked exit 0: plugin_constructor constructor a b c");
	build(MUSL, "injected");
	record_unharmed("./app loads ./plugin.so");
	expect_text(query("outlines"), "exec app exit 0: plugin_constructor plugin_work");
}

Test(probe_injected, an_unloaded_library_leaves_nothing_behind)
{
	require_program("musl-gcc");
	for (size_t index = 0; index < 2; index++) {
		const char *compiler = index ? "musl-gcc" : "cc";

		ok("%1$s -O2 -fPIC -shared $SOURCE/tests/targets/plugin.c -o plugin.so;"
		   "echo 'int lost(void); int unused(int n) { return lost() + n; }' >broken.c;"
		   "%1$s -O2 -fPIC -shared broken.c -o broken.so",
		   compiler);
		build(index ? MUSL : compilers[0], "injected");
		for (int loads = 0; loads < 2; loads++) {
			record_unharmed(ok("echo ./app reloads ./%s.so ./plugin.so",
					   loads ? "plugin" : "broken"));
			expect_text(query("outlines"),
				    "exec app exit 0: plugin_constructor plugin_work");
			/* Only perf events could show what a second C library starts. */
			expect_text(
				query("[.processes[].notes[]?.text_code] - [\"children_unseen\"]"),
				"[]");
		}
	}
}

Test(probe_injected, what_a_second_c_library_does_is_not_missed_silently)
{
	ok("echo '#include <spawn.h>\n#include <sys/wait.h>\nint plugin_answer(void) { int child;"
	   "posix_spawnp(&child, \"calls-static\", 0, 0, (char *[]){ \"calls\", 0 }, 0);"
	   "return wait(0) > 0; }' | cc -fPIC -shared -x c - -o plugin.so");
	build(compilers[0], "injected");
	ok("onset record -e syscalls ./app loads ./plugin.so");
	expect_within(query(".processes[0].notes"), "syscalls_unseen");
	require_fault_sampling();
	record_unharmed("./app loads ./plugin.so");
	expect_text(query("[images(\"calls-static\")] | length"), "1");
}

Test(probe_injected, a_huge_environment_gets_the_probe_back)
{
	build(compilers[0], "injected");
	record_unharmed("./app crowded $TARGETS/calls");
	expect_text(query("[images(\"calls\") | select(.probed)] | length"), "3");
	expect_whole();
}

Test(probe_injected, the_wait_for_its_armed_copy_is_onset_s_own_time)
{
	require("strace -o /dev/null true", "strace");
	ok("onset explain -- calls-static; ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e "
	   "inject=sendmsg:delay_enter=200000 onset explain --json -- calls-static |"
	   "jq -e '.by_state | .onset > 1e8 and .wait < 1e8'");
}

Test(probe_injected, one_with_capabilities_keeps_them)
{
	require_root();
	require("cp $(command -v busybox) . && setcap cap_net_raw+ep busybox", "file capabilities");
	ok("chmod 777 .; mkdir bin; cp $BUILD/onset $BUILD/libonset-*.so bin;"
	   "as() { XDG_CACHE_HOME=$PWD/cache setpriv --reuid=65534 --regid=65534 --clear-groups "
	   "\"$@\"; };"
	   "as ./busybox grep CapEff /proc/self/status >plain;"
	   "as bin/onset record ./busybox grep CapEff /proc/self/status | diff - plain");
	expect_text(query(".processes[0].unprobed_reason_code"), "setuid");
}

Test(probe_injected, busybox_s_shell_and_applets)
{
	require("readelf -l $(command -v busybox) | awk '/INTERP/ { exit 1 }'", "a static busybox");
	ok("cp $(command -v busybox) .; cat >script <<'END'\n"
	   "trap 'echo caught' USR1; kill -USR1 $$\n"
	   "seq 2000 | sort -r | gzip | gunzip | awk '{ n += $1 } END { print n }'\n"
	   "env -i $TARGETS/calls; ./busybox sh -c 'exit 3' & wait $!; echo $?\n"
	   "echo a b | xargs -n 1 ./busybox echo; timeout 0.1 sleep 5; cat missing\n"
	   "END");
	record_unharmed("./busybox sh script");
	expect_text(query("[(images(\"calls\") | steps), "
			  "(images(\"busybox\") | select(.argv[3] == \"exit 3\").exit_code)]"),
		    "[\"constructor a b c\",3]");
	require("strace -o /dev/null true", "strace");
	ok("sed -i /timeout/d script; onset record ./busybox sh script;"
	   "strace -f -o seen -e trace=none ./busybox sh script");
	expect_text(query("[.processes[].pid] | unique | length"),
		    ok("cut -d' ' -f1 seen | sort -u | wc -l"));
	expect_whole();
}

Test(probe_injected, static_rust_with_threads_and_panics)
{
	require("rustc --version", "rustc");
	ok("sed /set_hook/d $SOURCE/tests/targets/panics.rs >panics.rs;"
	   "rustc -O -C target-feature=+crt-static panics.rs; readelf -l panics | lacks INTERP");
	/* Later versions name the thread by its id. */
	ok("export RUST_BACKTRACE=1; ./panics 2>&1 | sed 's/ ([0-9]*)//' >plain; grep -q risky "
	   "plain;"
	   "onset record -q ./panics 2>&1 | sed 's/ ([0-9]*)//' | diff - plain");
	expect_whole();
	expect_text(query("[.processes[0].calls[].name | select(test(\"panics.*main\"))] != []"),
		    "true");
}

Test(probe_injected, first_calls_agree_with_breakpoints)
{
	for (size_t index = 0; index < 2; index++)
		ok("%s -O2 -w $SOURCE/tests/targets/calls.c -o app; onset record ./app >/dev/null;"
		   "readelf -sW app | awk '$4 ~ /FUNC$/ && $7 != \"UND\" { print $2 }' |"
		   /* Its C library compares each variable's name with some of its own. */
		   "ONSET_SESSION=1 LD_PRELOAD=libm.so.6 audit share trace.onset ./app",
		   compilers[index]);
}

Test(probe_injected, system_calls_agree_with_strace)
{
	require("strace -o /dev/null true", "strace");
	EACH_COMPILER
	{
		build(*compiler, "family");
		ok("strace -qq -o seen ./app failed_exec; onset explain --json -- ./app "
		   "failed_exec |"
		   "jq -r '.syscalls[] | \"\\(.count) \\(.name)\"' | sort >counted;"
		   "sed '1d; /^exit_group/d; s/(.*//' seen | sort | uniq -c | sed 's/^ *//' | sort "
		   "|"
		   "diff - counted");
		expect_within(ok("onset explain --json | jq -c '[.files[].path]'"),
			      "/no/such/file");
	}
}

Test(probe_injected, a_musl_built_for_size_shows_the_calls_that_could_be_cancelled)
{
	require("test $(uname -m) = x86_64", "x86-64");
	require_program("musl-gcc");
	ok("echo '#include <fcntl.h>\n#include <unistd.h>\n#include <sys/wait.h>\n"
	   "int main(void) { int fd = open(\"app.c\", 0), status; if (!fork()) _exit(5);"
	   "while (read(fd, &status, 1) > 0); wait(&status); open(\"/no/file\", 0); }' >app.c");
	for (int strips = 0; strips < 2; strips++) {
		ok(MUSL " -O2 -static %s app.c $SOURCE/tests/targets/x86_64/bare_gate.S -o app;"
			"check-stubs app; onset explain --json -- ./app >out",
		   strips ? "-s" : "");
		expect_text(ok("jq -c '[(.syscalls | sort_by(.name)[] | select(.name | "
			       "test(\"open|read|wait\")) | .count, .errors), (.files[] | "
			       "select(.errors > 0).path)]' out"),
			    ok("echo \"[2,1,$(($(wc -c <app.c) + 1)),0,1,0,\\\"/no/file\\\"]\""));
	}
}

Test(probe_injected, a_sleep_is_not_blamed_on_its_c_library)
{
	require_fault_sampling();
	ok("echo '#include <unistd.h>\nint main(void) { usleep(100000); }' >nap.c");
	EACH_COMPILER
	{
		ok("%s -O2 nap.c -o app; onset explain --json -- ./app | jq -e '[.causes[] | "
		   "select(.state == \"sleep\").function // \"main\"] | unique == [\"main\"]'",
		   *compiler);
	}
}

Test(probe_injected, an_interpreter_s_imports_are_said_to_be_missing)
{
	ok("cp $TARGETS/calls-static python3; onset record -e imports ./python3");
	expect_text(query("[.processes[0].notes[].text_code]"), "[\"python_imports_unseen\"]");
}

Test(probe_injected, its_stubs_are_right_by_objdump)
{
	require("test $(uname -m) = x86_64", "x86-64");
	EACH_COMPILER
	{
		build(*compiler, "injected");
		ok("check-stubs app");
	}
	ok("check-stubs /lib/ld-musl-x86_64.so.1 --system-calls");
}

Test(probe_injected, only_one_that_reads_its_own_mappings_is_patched_in_place)
{
	ok("echo '#include <stdio.h>\nint main(void) { FILE *maps = fopen(MAPS, \"r\");"
	   "for (int c; (c = getc(maps)) > 0;) putchar(c); }' >maps.c;"
	   "for name in self thread-self; do cc -static -DMAPS=\\\"/proc/$name/maps\\\" maps.c -o "
	   "$name;"
	   "onset record ./$name >$name.out; done;"
	   "grep -q 'r-x.*/self$' self.out; lacks 'r-x.*/thread-self$' <thread-self.out");
}

Test(probe_injected, its_trace_orders_its_link)
{
	build_sparse_program();
	for (size_t index = 0; index < 2; index++) {
		ok("%1$s app.o -o app; onset record ./app 10;"
		   "onset link --profile trace.onset -- %1$s app.o -o out; ./out 7",
		   compilers[index]);
		expect_every_tenth_together("out");
	}
}
