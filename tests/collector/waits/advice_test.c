/* The advice for waits that no test can make a real disk cause. */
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

Test(collector_time_advice, only_a_wait_for_a_read_is_advised_to_read_less)
{
	expect_disk_advice("pread64", "Read less of data");
	expect_disk_advice("fdatasync", "Flush data");
	expect_disk_advice("write", "Put off the write of data");
	expect_disk_advice("unlinkat", "Put off the unlinkat of data");
}
