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

FORMAT_ARGUMENT struct outcome run(const char *script, ...);
/* Fails the test unless every command succeeds. Returns the standard output. */
FORMAT_ARGUMENT const char *ok(const char *script, ...);
/* A jq filter over `onset show --json --calls`, which may use the definitions in queries.jq. */
FORMAT_ARGUMENT const char *query(const char *filter, ...);

/* Records the command, and fails the test unless its output and status are a plain run's. */
void record_unharmed(const char *command);

/* Skips the test, visibly, unless the shell command succeeds. */
void require(const char *condition, const char *what);
#define require_program(name) require("command -v " name, name)
#define require_fault_sampling()                                                                   \
	require("! onset record -q -e faults -o /dev/null true 2>&1 | grep refuses", "perf "       \
										     "events")
#define require_root() require("test $(id -u) = 0", "root")

#define expect_text(actual, expected)                                                              \
	do {                                                                                       \
		const char *actual_ = (actual), *expected_ = (expected);                           \
		cr_expect(!strcmp(actual_, expected_), "expected <%s>, got <%s>", expected_,       \
			  actual_);                                                                \
	} while (0)

#define expect_within(text, part)                                                                  \
	do {                                                                                       \
		const char *text_ = (text), *part_ = (part);                                       \
		cr_expect(strstr(text_, part_), "expected <%s> within <%s>", part_, text_);        \
	} while (0)

#define expect_failure(outcome_, wanted_status, message)                                           \
	do {                                                                                       \
		const struct outcome seen_ = (outcome_);                                           \
		cr_expect_eq(seen_.status, wanted_status, "status %d: %s", seen_.status,           \
			     seen_.err);                                                           \
		expect_within(seen_.err, message);                                                 \
	} while (0)
