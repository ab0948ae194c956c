/* Programs that are started as an argument of the loader, as bundles and wrappers do. */
#include "shm/exec/unprobed.h"
#include "tests/support/harness.h"

SHELL_SUITE(probe_loader_command);

#define LOADER "/lib64/ld-linux-x86-64.so.2"

Test(probe_loader_command, the_program_is_armed_and_is_the_executable)
{
	ok("cp $TARGETS/calls app; ln -s app link; cp " LOADER " bundled");
	for (const char *const *command =
		     (const char *[]){ LOADER " ./app",
				       LOADER " --library-path . --argv0 other $PWD/link",
				       "./bundled ./link", NULL };
	     *command; command++) {
		record_unharmed(*command);
		expect_text(query(".processes[0] | steps"), "constructor a b c");
		expect_text(query(".processes[0].exe"), ok("realpath app"));
		ok("onset record -e none -- %s", *command);
		expect_text(query(".processes[0].exe"), ok("realpath app"));
	}
}

Test(probe_loader_command, every_view_takes_it_for_the_program_that_a_plain_start_gives)
{
	ok("cp $TARGETS/calls app; onset record -o plain ./app; onset record -o loaded " LOADER
	   " ./app;"
	   "onset order plain >expected; onset order loaded | diff - expected;"
	   "onset merge --text plain >expected; onset merge --text loaded | diff - expected;"
	   "onset merge -o both plain loaded; onset order both; onset diff plain loaded | lacks "
	   "ld-linux;"
	   "onset show both | lacks ld-linux; onset export --format chrome loaded | lacks "
	   "ld-linux");
}

Test(probe_loader_command, compiled_probes_are_those_of_the_program)
{
	ok("cc -O2 -pthread -I$SOURCE/probe $SOURCE/tests/targets/resets.c -o app "
	   "-finstrument-functions $BUILD/libonset.a");
	for (const char *const *wrapper =
		     (const char *[]){ "", "calls-static exec /usr/bin/env -u LD_PRELOAD", NULL };
	     *wrapper; wrapper++) {
		ok("onset record -- %s " LOADER " ./app", *wrapper);
		expect_text(query("images(\"app\") | [.calls[].name] | join(\" \")"), "main a b c");
	}
}

Test(probe_loader_command, the_kernel_s_view_has_the_program_too)
{
	require_fault_sampling();
	ok("cp $TARGETS/calls app; onset record -e faults " LOADER " ./app");
	expect_text(ok("onset faults --json | jq -r '.by_process[].exe'"), ok("realpath app"));
	/* Only the kernel sees the child of a static program that clears the environment. */
	ok("printf '%%s\\n' '#include <unistd.h>' '#include <sys/wait.h>' 'int main(int n, char "
	   "**a) { "
	   "if (!fork()) execve(a[1], a + 1, a + n); return wait(0) < 0; }' | "
	   "cc -static -xc - -o bare; onset record -e faults ./bare " LOADER " ./app");
	expect_text(query(".processes[-1].exe"), ok("realpath app"));
}

Test(probe_loader_command, musl_s_loader_is_known_for_what_it_is)
{
	require("musl-gcc $SOURCE/tests/targets/calls.c -o app", "musl-gcc");
	record_unharmed("/lib/ld-musl-x86_64.so.1 ./app");
	expect_text(query(".processes[0] | steps"), "constructor a b c");
}

/* Debian's musl has a script of the first name, and the second is a linker. */
Test(probe_loader_command, a_name_that_only_resembles_a_loader_s_makes_none)
{
	ok("printf '#!/bin/sh\\nexec calls\\n' >ld-musl-config; chmod +x ld-musl-config");
	record_unharmed("./ld-musl-config");
	expect_text(query("[.processes[].probed]"), "[true,true]");
	cr_expect_not(is_glibc_loader("/usr/bin/ld.sold"));
	cr_expect(is_glibc_loader("/usr/bin/ld.so"));
}
