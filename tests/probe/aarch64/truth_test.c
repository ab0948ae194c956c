/* The first calls of whole programs, against a breakpoint on every function that binutils finds. */
#include "tests/support/harness.h"

#include <stdio.h>

SHELL_SUITE(probe_aarch64_truth);

static void expect_true_trace(const char *program, const char *arguments)
{
	const char *file = ok("command -v %s", program), *figures;
	char command[512];

	snprintf(command, sizeof(command), "%s %s", file, arguments);
	record_unharmed(command);
	/* The witness also sends the output to /dev/null, since a program may ask what that is. */
	figures = ok("onset record -q %2$s >/dev/null;"
		     "{ readelf -wf %1$s | sed -n 's/.* FDE .* pc=\\(.*\\)\\.\\..*/\\1/p';"
		     "readelf -sW %1$s | awk '$4 ~ /FUNC$/ && $7 != \"UND\" { print $2 }'; } |"
		     /* A static C library compares each variable's name with some of its own. */
		     "ONSET_SESSION=1 LD_PRELOAD=libc.so.6 audit share trace.onset %2$s",
		     file, command);
	fprintf(stderr, "%s: %s\n", program, figures);
}

Test(probe_aarch64_truth, the_system_s_bash)
{
	expect_true_trace("bash", "-c 'for i in {1..3}; do echo $((i * 2)); done'");
}

Test(probe_aarch64_truth, a_static_busybox)
{
	require("readelf -l $(command -v busybox) | awk '/INTERP/ { exit 1 }'", "a static busybox");
	expect_true_trace("busybox",
			  "awk -F: '/^r.*t/ { printf \"%s %.2f\", $1, NR / 3 }' /etc/passwd");
}

/* The second pattern is invalid, so an exception unwinds through signed return addresses. */
Test(probe_aarch64_truth, a_dynamic_program_whose_pages_are_guarded)
{
	expect_within(ok("readelf -n $TARGETS/words-guarded"), "BTI");
	expect_true_trace("words-guarded", "'[a-z]+o.'");
	record_unharmed("words-guarded '('");
}

Test(probe_aarch64_truth, a_static_program_with_branch_protection)
{
	expect_true_trace("words-static", "'[a-z]+o.'");
	record_unharmed("words-static '('");
}
