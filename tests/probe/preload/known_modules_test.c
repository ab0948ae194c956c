/* Only a module's first user asks the collector, and no later one gets a copy that it must not. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_known_modules);

/* In the shared one, another test may replace a copy, which would have to be asked for. */
#define OWN_CACHE "export XDG_CACHE_HOME=$PWD/cache;"
#define CALLS_STEPS "[images(\"calls\") | steps]"
#define TWICE "[\"constructor a b c\",\"constructor a b c\"]"

/* Runs the command, and again while the collector is stopped and can answer nothing. */
static void record_then_stop(const char *onset, const char *first, const char *second)
{
	ok(OWN_CACHE "%s sh -c '%s; kill -STOP $PPID; %s; kill -CONT $PPID'", onset, first, second);
}

Test(probe_known_modules, they_are_armed_without_the_collector)
{
	static const char *const onsets[] = { "onset record", "deny map_query onset record",
					      "onset record --modules 'calls*' --modules 'libp*'" };

	for (int index = 0; index < 3; index++) {
		record_then_stop(onsets[index], "calls-linked", "calls-linked");
		expect_text(query("[images(\"calls-linked\") | [steps, .untraced_modules]] | "
				  "[length, unique]"),
			    "[2,[[\"plugin_constructor constructor a b c\",[]]]]");
	}
}

Test(probe_known_modules, so_is_a_library_from_dlopen_among_many_mappings)
{
	ok("for i in $(seq 100); do cp $TARGETS/libplugin.so $i.so; done;"
	   "echo 'import ctypes, glob; [ctypes.CDLL(name) for name in glob.glob(\"./*.so\")]' "
	   ">open");
	record_then_stop("deny map_query onset record --modules '[0-9]*.so'",
			 "/usr/bin/python3 open", "/usr/bin/python3 open");
	expect_text(query("[.processes[] | steps | split(\" \") | length | select(. > 0)]"),
		    "[100,100]");
}

Test(probe_known_modules, so_are_they_in_a_mount_namespace_that_hides_the_cache)
{
	require("unshare -Urm mount -t tmpfs none .", "mounts in a user namespace");
	ok("echo 'mount -t tmpfs none cache; kill -STOP $1; calls; kill -CONT $1' "
	   ">hidden;" OWN_CACHE
	   "unshare -Ur onset record sh -c 'calls; unshare -m sh hidden $PPID'");
	expect_text(query(CALLS_STEPS), TWICE);
}

Test(probe_known_modules, a_process_without_proc_asks)
{
	require("unshare -Urm mount -t tmpfs none /proc", "mounts in a user namespace");
	ok("unshare -Ur onset record sh -c 'calls-linked; unshare -m sh -c \"mount -t tmpfs none "
	   "/proc; LD_LIBRARY_PATH=$TARGETS calls-linked\"'");
	expect_within(query("[images(\"calls-linked\"), (.processes[-1]) | steps] | last"),
		      "plugin_constructor");
}

Test(probe_known_modules, a_known_library_that_takes_a_loaded_one_s_path_is_not_mapped_over_it)
{
	require("unshare -Urm mount --bind . .", "mounts in a user namespace");
	/* An IFUNC resolver runs after the loader has mapped the library and before the probe. */
	ok("for n in 1 2; do echo \"int answer(void) { return $n; }\" | cc -xc - -shared -o $n.so; "
	   "done; cp 1.so libanswer.so; cat >app.c <<'END'\n"
	   "#include <stdio.h>\n#include <sys/mount.h>\n"
	   "int answer(void);\n"
	   "static void *resolve(void) { mount(\"2.so\", \"libanswer.so\", 0, MS_BIND, 0); "
	   "return resolve; }\n"
	   "void covers(void) __attribute__((ifunc(\"resolve\")));\n"
	   "void (*volatile keep)(void) = covers;\n"
	   "int main(void) { printf(\"%%d\", answer()); }\nEND\n"
	   "cc app.c -o app -fno-plt -L. -lanswer -Wl,-rpath,$PWD");
	for (const char *const *deny = (const char *[]){ "", "deny map_query", NULL }; *deny;
	     deny++) {
		expect_text(ok("unshare -Urm %s onset record sh -c 'unshare -m sh -c \"./app; "
			       "./app\"; ./app'",
			       *deny),
			    "121");
		expect_within(query("[images(\"app\")] | last | .untraced_modules[0].reason"),
			      "replaced after it was loaded");
	}
}

Test(probe_known_modules, looking_them_up_leaves_no_descriptor_and_needs_none_that_asking_does_not)
{
	record_unharmed("sh -c 'ls /proc/self/fd; ls /proc/self/fd'");
	ok("echo 'for fd in {3..9}; do eval \"exec $fd<&-\"; done; ulimit -n 5; exec calls' >tight;"
	   "onset record sh -c 'calls; bash tight'");
	expect_text(query(CALLS_STEPS), TWICE);
}

Test(probe_known_modules, each_hard_link_keeps_its_own_name)
{
	ok("mkdir a b; cp $TARGETS/calls a/app; ln a/app b/app;"
	   "onset record --modules \"$PWD/a/app\" sh -c 'a/app; b/app; a/app; b/app'");
	expect_text(query("[images(\"app\") | steps != \"\"]"), "[true,false,true,false]");
}

Test(probe_known_modules, a_pattern_goes_by_the_name_that_each_user_loads_it_by)
{
	ok("ln -s $TARGETS/calls one; ln -s $TARGETS/calls two;"
	   "onset record --modules one sh -c './two; ./one; ./two; ./one'");
	expect_text(query("[images(\"calls\") | steps != \"\"]"), "[false,true,false,true]");
}

Test(probe_known_modules, a_debugger_s_breakpoints_still_hit)
{
	require("gdb -batch -ex run calls | grep -q done", "gdb, and the right to use ptrace");
	expect_within(
		ok("onset record --modules calls sh -c 'calls; gdb -batch -ex \"break step_b\" "
		   "-ex run -ex delete -ex continue calls; calls'"),
		"Breakpoint 1, step_b");
	expect_text(query(CALLS_STEPS), "[\"constructor a b c\",\"\",\"constructor a b c\"]");
}

Test(probe_known_modules, a_copy_that_has_been_swapped_in_the_cache_is_not_used)
{
	expect_text(ok(OWN_CACHE
		       "onset record threads jump >/dev/null; mv cache/onset/*.armed other;"
		       "onset record --modules calls sh -c "
		       "'calls; mv other cache/onset/*.armed; calls'"),
		    "done\ndone");
	expect_text(query(CALLS_STEPS), TWICE);
}

Test(probe_known_modules, an_answer_that_has_been_written_over_is_not_used)
{
	/* It spares the key, and changes one later byte before each run. */
	ok("cat >damage <<'END'\n"
	   "import glob, os, subprocess, sys\n"
	   "pool = os.open(next(link for link in glob.glob(f'/proc/{sys.argv[1]}/fd/*')\n"
	   "                    if 'memfd:onset' in os.path.realpath(link)), os.O_RDWR)\n"
	   "place = os.fstat(pool).st_size - (16 << 20)\n"
	   "while True:\n"
	   "    place = os.lseek(pool, place, os.SEEK_DATA)\n"
	   "    if b'.armed' in os.pread(pool, 512, place):\n"
	   "        break\n"
	   "    place += 512\n"
	   "for offset in range(place + 25, place + 185, 4):\n"
	   "    os.pwrite(pool, bytes([os.pread(pool, 1, offset)[0] ^ 16]), offset)\n"
	   "    subprocess.run('calls', check=True)\n"
	   "END\n"
	   "onset record --modules calls sh -c 'calls; /usr/bin/python3 damage $PPID'");
	expect_text(query(CALLS_STEPS " | [length, unique]"), "[41,[\"constructor a b c\"]]");
}

Test(probe_known_modules, another_user_s_process_takes_no_code_from_the_collector)
{
	require_root();
	/* The capabilities let it open the collector's descriptors, as they would under sudo. */
	ok("onset record --modules calls sh -c 'calls; setpriv --reuid=65534 "
	   "--inh-caps=+sys_ptrace,+dac_override --ambient-caps=+sys_ptrace,+dac_override calls'");
	expect_text(query(CALLS_STEPS), "[\"constructor a b c\",\"\"]");
}
