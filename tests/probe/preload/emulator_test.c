/* Under qemu-user a program runs as it does plainly, and the trace says what it lacks. */
#include "shm/exec/emulator.h"
#include "tests/support/harness.h"

#include <stdlib.h>

SHELL_SUITE(probe_emulator);

#define GUEST                                                                                      \
	"echo '#include <stdio.h>\n#include <stdlib.h>\nint main(void) {"                          \
	"puts(getenv(\"LD_PRELOAD\") ?: \"none\"); return 3; }' | "

/* As the command itself, after an exec, and after a spawn. */
static void expect_emulator(const char *command)
{
	static const char *const launchers[] = { "", "calls exec", "family spawned" };

	for (size_t index = 0; index < sizeof(launchers) / sizeof(*launchers); index++) {
		record_as_plain(ok("echo %s %s", launchers[index], command));
		expect_text(query(".processes | length"), index ? "2" : "1");
		expect_text(query(".processes[-1] | [.unprobed_reason_code, .exit_code]"),
			    "[\"emulator\",3]");
	}
}

Test(probe_emulator, a_guest_for_this_processor_is_no_exec)
{
	require_program("qemu-x86_64");
	ok(GUEST "cc -xc - -o app");
	expect_emulator("qemu-x86_64 ./app");
}

Test(probe_emulator, a_guest_for_another_processor_is_not_offered_the_probe)
{
	require("command -v aarch64-linux-gnu-gcc && command -v qemu-aarch64",
		"an AArch64 toolchain");
	ok(GUEST "aarch64-linux-gnu-gcc -xc - -o app");
	expect_emulator("qemu-aarch64 -L /usr/aarch64-linux-gnu ./app");
}

Test(probe_emulator, a_link_with_another_name_hides_none)
{
	require_program("qemu-x86_64");
	ok(GUEST "cc -xc - -o app; ln -s \"$(command -v qemu-x86_64)\" link");
	record_unarmed("./link ./app");
	expect_text(query("[.processes[] | .probed, .exit_code]"), "[false,3]");
}

Test(probe_emulator, a_static_one_is_known_through_a_link)
{
	ok(GUEST "cc -static -xc - -o qemu-riscv64-static; ln -s qemu-riscv64-static link");
	expect_emulator("./link");
}

Test(probe_emulator, one_that_a_static_program_starts_keeps_only_the_other_preloads)
{
	/* Only the name makes this an emulator, since the real one is static on some systems. */
	ok(GUEST "cc -xc - -o qemu-arm");
	for (int round = 0; round < 2; round++) {
		/* The static program is not entered, and so passes the probe on. */
		expect_same_outcome(
			run("deny ptrace onset record -q calls-static exec ./qemu-arm 2>errors; "
			    "status=$?; grep -v '^onset: ' errors >&2; exit $status"),
			run("calls-static exec ./qemu-arm"));
		expect_text(query("[.processes[].calls[]] | length"), "0");
		setenv("LD_PRELOAD", "libm.so.6", true);
	}
}

Test(probe_emulator, a_guest_with_the_library_records_in_one_image)
{
	require_program("qemu-x86_64");
	ok("echo '#include <onset.h>\nint main(void) { onset_mark(\"ready\"); }' | "
	   "cc -I$SOURCE/probe -xc - -xnone $BUILD/libonset.a -o app;"
	   "onset record qemu-x86_64 ./app");
	expect_text(query("[.processes[] | program, .marks[].name, .notes[].text_code]"),
		    "[\"app\",\"ready\",\"not_preloaded\"]");
}

Test(probe_emulator, the_other_programs_of_qemu_are_none)
{
	cr_expect(emulator_has_name("/usr/bin/qemu-mips64el"));
	cr_expect(emulator_has_name("qemu-aarch64_be-static"));
	cr_expect_not(emulator_has_name("qemu-system-x86_64"));
	cr_expect_not(emulator_has_name("qemu-img"));
	cr_expect_not(emulator_has_name("qemu-arm-helper"));
	cr_expect_not(emulator_has_name("/opt/qemu-arm/app"));
}

Test(probe_emulator, a_script_with_the_name_of_one_is_traced)
{
	ok("printf '#!/bin/sh\\ncalls\\nexit\\n' >qemu-arm.sh; chmod +x qemu-arm.sh");
	record_unharmed("./qemu-arm.sh");
	expect_text(query("[.processes[].probed] | unique"), "[true]");
	expect_text(query(".processes[-1] | steps"), "constructor a b c");
}
