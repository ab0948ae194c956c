/* The advice for causes that no test can plant reliably. */
#include "collector/report/explain.h"
#include "formats/base/containers.h"
#include "tests/support/harness.h"

static void expect_disk_advice(const char *call, const char *expected)
{
	struct topic topic = { .key = { TOPIC_DISK, "/bin/app", .subject = "data" } };
	const struct time_advice advice = { .kind = ADVISE_DISK, .topic = &topic };
	char *text;

	arrput(topic.parts, ((struct topic_part){ call, 1 }));
	text = explain_advice_text(&(struct time_report){ 0 }, &advice);
	expect_within(text, expected);
	free(text);
	arrfree(topic.parts);
}

static char *advise(enum time_advice_kind kind, const char *part)
{
	struct topic topic = { .key.program = "/bin/app" };
	char *text;

	arrput(topic.parts, ((struct topic_part){ part, 1 }));
	text = explain_advice_text(&(struct time_report){ 0 },
				   &(struct time_advice){ .kind = kind, .topic = &topic });
	arrfree(topic.parts);
	return text;
}

Test(collector_time_advice, nobody_is_told_to_change_an_interpreter_or_to_skip_the_kernel_s_work)
{
	char *python = advise(ADVISE_FUNCTION, "_PyEval_EvalFrameDefault");
	char *teardown = advise(ADVISE_EXIT, teardown_part);

	expect_within(python, "Speed up the Python code");
	expect_within(teardown, "Let app hold less memory");
	free(python);
	free(teardown);
}

Test(collector_time_advice, only_a_wait_for_a_read_is_advised_to_read_less)
{
	expect_disk_advice("pread64", "Read less of data");
	expect_disk_advice("fdatasync", "Flush data");
	expect_disk_advice("write", "Put off the write of data");
	expect_disk_advice("unlinkat", "Put off the unlinkat of data");
}
