/* Runs the built onset as a user would: from a shell, in a folder of the test's own. */
#pragma once

#include <criterion/criterion.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/*
 * A suite whose tests each start in an empty folder. PATH starts with onset, the target programs,
 * the test tools and scripts/. $SOURCE is the checkout, and $BUILD and $TARGETS are as named.
 */
#define SHELL_SUITE(name)                                                                          \
	TestSuite(name, .init = harness_enter, .fini = harness_leave, .timeout = 120)

void harness_enter(void);
void harness_leave(void);

/* The strings last until the test ends, and have no final newline. */
struct outcome {
	int status; /* as a shell reports it */
	const char *out, *err;
};

#define FORMAT_ARGUMENT __attribute__((format(printf, 1, 2)))

/* Runs a script in a plain bash, for a test that looks at the outcome itself. */
FORMAT_ARGUMENT struct outcome run(const char *script, ...);
/*
 * Fails the test unless every command succeeds, in pipes and substitutions too. Returns the
 * standard output. strict.bash has words for what should fail, and script_rules.c the forms that
 * are refused.
 */
FORMAT_ARGUMENT const char *ok(const char *script, ...);
/* What ok() judges. */
struct outcome run_strictly(const char *script);
/* A jq filter over `onset show --json --calls`, which may use the definitions in queries.jq. */
FORMAT_ARGUMENT const char *query(const char *filter, ...);

/*
 * Records the command, and fails the test unless its output and status are a plain run's. Returns
 * whether the trace has first calls, without which nothing may have been there to do harm.
 */
bool record_as_plain(const char *command);
/* The same, and the trace must have first calls. */
void record_unharmed(const char *command);
/* The same, and it must have none. */
void record_unarmed(const char *command);

/*
 * Skips the rest of the test, visibly, unless the shell command succeeds. The command must not use
 * onset, whose faults would then skip their own tests. .ci/run lists the needs that it may lack.
 */
void require(const char *condition, const char *need);
/* The same for a feature of tests/tools/kernel-offers.c. */
void require_of_kernel(const char *feature, const char *need);
#define require_program(name) require("command -v " name, name)
#define require_root() require("test $(id -u) = 0", "root")
#define require_fault_sampling() require_of_kernel("perf-events", "perf events")
/* For onset in a user namespace, where even root has only a user's rights. */
#define require_fault_sampling_without_root()                                                      \
	require("unshare -Ur kernel-offers perf-events", "perf events in a user namespace")
#define require_io_uring() require_of_kernel("io_uring", "io_uring")
#define require_instruction_counter()                                                              \
	require_of_kernel("instruction-counter", "a hardware counter of instructions")

/* Compiler flags for a file whose functions onset cannot arm. */
#define UNTRACEABLE "-fno-asynchronous-unwind-tables -include $SOURCE/tests/targets/label.h"

#define LLVM_TESTS "$SOURCE/../shared/llvm-tests"
#define require_llvm_tests() require("test -d " LLVM_TESTS, "LLVM's test files")

/* Whether the text is the output of a command, and empty. */
bool is_empty_output(const char *text);
void expect_same_outcome(struct outcome actual, struct outcome expected);

/* Formats a command's output. A message of a megabyte would hang Criterion, past its time limit. */
#define OUTPUT "%.100000s"

#define expect_text(actual, expected)                                                              \
	do {                                                                                       \
		const char *actual_ = (actual), *expected_ = (expected);                           \
		cr_expect(!is_empty_output(expected_), "the expected text is an empty output");    \
		cr_expect(!strcmp(actual_, expected_), "expected <" OUTPUT ">, got <" OUTPUT ">",  \
			  expected_, actual_);                                                     \
	} while (0)

#define expect_within(text, part)                                                                  \
	do {                                                                                       \
		const char *text_ = (text), *part_ = (part);                                       \
		cr_expect(*part_ &&strstr(text_, part_),                                           \
			  "expected <" OUTPUT "> within <" OUTPUT ">", part_, text_);              \
	} while (0)

/* With "" for the message, it checks the status alone. */
#define expect_failure(outcome_, wanted_status, message)                                           \
	do {                                                                                       \
		const struct outcome seen_ = (outcome_);                                           \
		const char *message_ = (message);                                                  \
		cr_expect_eq(seen_.status, wanted_status, "status %d: " OUTPUT, seen_.status,      \
			     seen_.err);                                                           \
		if (*message_)                                                                     \
			expect_within(seen_.err, message_);                                        \
	} while (0)
