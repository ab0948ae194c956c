/*
 * kernel-offers FEATURE
 *
 * Succeeds if the kernel gives this process the feature, which decides whether a test skips. It
 * shares no code with onset, or a fault in onset's set-up would skip the tests that should find it.
 */
#include <err.h>
#include <linux/io_uring.h>
#include <linux/perf_event.h>
#include <linux/userfaultfd.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
	LACKING = 1,
	BAD_USAGE = 2,
};

/* Opens the event on this process, in user mode. A sampling event is opened for one processor. */
static int open_event(unsigned type, unsigned config, bool samples)
{
	const struct perf_event_attr event = { .size = sizeof(event),
					       .type = type,
					       .config = config,
					       .sample_period = samples,
					       .exclude_kernel = true,
					       .exclude_hv = true };

	return (int)syscall(SYS_perf_event_open, &event, 0, samples ? 0 : -1, -1, 0);
}

static bool offers_perf_events(void)
{
	return open_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, true) >= 0;
}

/* Some hypervisors let the counter be opened, and never advance it. */
static bool offers_instruction_counter(void)
{
	const int counter = open_event(PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, false);
	unsigned long long count = 0;

	return counter >= 0 && read(counter, &count, sizeof(count)) == sizeof(count) && count;
}

static bool offers_io_uring(void)
{
	const long ring = syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });

	return ring >= 0 && !syscall(SYS_io_uring_enter, ring, 0, 0, 0, NULL, 0);
}

/* The feature is UFFD_FEATURE_WP_ASYNC. */
static bool offers_async_userfaultfd(void)
{
	return !ioctl((int)syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY), UFFDIO_API,
		      &(struct uffdio_api){ .api = UFFD_API, .features = 1 << 15 });
}

/* PIDFD_GET_INFO, whose first word asks for PIDFD_INFO_EXIT and says whether it was given. */
static bool offers_reaped_status(void)
{
	const pid_t child = fork();
	unsigned long long info[8] = { 1 << 3 };
	int pidfd;

	if (!child)
		_exit(0);
	pidfd = (int)syscall(SYS_pidfd_open, child, 0);
	waitpid(child, NULL, 0);
	return !ioctl(pidfd, _IOWR(0xFF, 11, info), info) && info[0] & 1 << 3;
}

static const struct {
	const char *name;
	bool (*is_offered)(void);
} features[] = {
	{ "perf-events", offers_perf_events },
	{ "instruction-counter", offers_instruction_counter },
	{ "io_uring", offers_io_uring },
	{ "async-userfaultfd", offers_async_userfaultfd },
	{ "reaped-status", offers_reaped_status },
};

int main(int count, char **arguments)
{
	for (size_t index = 0; count == 2 && index < sizeof(features) / sizeof(*features); index++)
		if (!strcmp(arguments[1], features[index].name))
			return features[index].is_offered() ? 0 : LACKING;
	errx(BAD_USAGE, "usage: kernel-offers "
			"perf-events|instruction-counter|io_uring|async-userfaultfd|reaped-status");
}
