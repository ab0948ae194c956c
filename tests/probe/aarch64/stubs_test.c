/* On AArch64, a function that runs through its stub behaves as it does in a plain run. */
#include "tests/support/harness.h"

SHELL_SUITE(probe_aarch64);

#define ALL_SHAPES                                                                                 \
	"plain signs adrp adr literal jumps cbz cbnz tbz loads_first loops exclusive guarded "     \
	"must_load calls touches_nothing"
#define JUMP "05"

#define require_feature(name) require("grep -qw " name " /proc/cpuinfo", "a processor with " name)

Test(probe_aarch64, each_kind_of_first_instruction_is_displaced_or_left)
{
	const char *commands[] = { "stubs runs", "stubs runs in_threads", "stubs-nopie runs",
				   "stubs-static runs", "stubs-static runs in_threads" };

	for (size_t index = 0; index < sizeof(commands) / sizeof(*commands); index++) {
		record_unharmed(commands[index]);
		expect_text(query(".processes[0] | steps"), ALL_SHAPES);
	}
	ok("deny writable_code onset record stubs runs");
	expect_text(query(".processes[0] | steps"), ALL_SHAPES);
}

Test(probe_aarch64, under_other_threads_a_hot_site_stays_a_jump)
{
	expect_text(ok("onset record stubs restores"), JUMP " 34 changed");
	expect_text(ok("onset record stubs restores in_threads"), JUMP " " JUMP " changed");
}

Test(probe_aarch64, a_fault_is_at_its_own_address)
{
	expect_text(ok("onset record stubs faults"), "stopped at its start");
}

Test(probe_aarch64, guarded_pages_stay_guarded)
{
	require_feature("bti");
	expect_text(ok("stubs misses_pad"), "stopped at its start");
	record_unharmed("stubs misses_pad");
	record_unharmed("stubs misses_pad after_restores");
	record_unharmed("stubs-nopie misses_pad after_restores");
}

Test(probe_aarch64, the_probe_s_system_calls_spare_scalable_vectors)
{
	require_feature("sve");
	expect_text(ok("onset record stubs vectors"), "kept");
	expect_text(query(".processes[0] | steps"), "takes_vectors");
	record_unharmed("stubs vectors streaming");
}

Test(probe_aarch64, the_c_library_s_own_mprotect_is_seen)
{
	record_unharmed("stubs protects");
	/* This puts the C library beyond a jump's reach of the probe. */
	ok("echo '.bss; .zero 200 << 20' | cc -shared -nostdlib -xassembler -z noexecstack - -o "
	   "wide");
	record_unharmed("env LD_PRELOAD=./wide stubs protects");
}

Test(probe_aarch64, each_instruction_of_a_stub_can_be_unwound)
{
	expect_text(ok("onset record stubs unwinds"), "many, 0 lost");
}
