#include "collector/launch/output_relay.h"

#include "collector/launch/goal.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"
#include "shm/os/sys.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	READ_SIZE = 64 << 10,
	/* The most that a pipe holds. Any more was written after the request to finish. */
	BACKLOG_SIZE = 1 << 20,
};

struct relay {
	struct output_relay setup;
	struct output_report report;
	/* Each starts with the end of the channel's earlier output, as the text may be split. */
	char *buffers[OUTPUT_CHANNELS];
	size_t kept[OUTPUT_CHANNELS];
};

static void send_report(const struct relay *relay)
{
	if (relay->setup.control >= 0)
		send(relay->setup.control, &relay->report, sizeof(relay->report), MSG_NOSIGNAL);
}

/* Whoever shares the destination may have made it non-blocking. Returns 0 or an errno. */
static int write_patiently(int fd, const char *bytes, size_t size)
{
	while (size) {
		const ssize_t written = write(fd, bytes, size);

		if (written >= 0) {
			bytes += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

static void close_channel(struct output_channel *channel)
{
	sys_close(channel->source);
	sys_close(channel->destination);
	*channel = (struct output_channel){ -1, -1 };
}

/* Returns how many bytes the channel had waiting. */
static size_t pass_on(struct relay *relay, int index)
{
	struct output_channel *channel = &relay->setup.channels[index];
	const size_t text_size = strlen(relay->setup.text);
	char *buffer = relay->buffers[index], *fresh = buffer + relay->kept[index];
	const ssize_t size = channel->source < 0 ? 0 : read(channel->source, fresh, READ_SIZE);
	const uint64_t now_ns = monotonic_ns();
	size_t total;
	int failure;

	if (size <= 0) {
		/* A terminal ends with EIO. */
		if (!size || (errno != EAGAIN && errno != EINTR))
			close_channel(channel);
		return 0;
	}
	total = relay->kept[index] + (size_t)size;
	if (relay->report.seen_ns == NEVER && memmem(buffer, total, relay->setup.text, text_size)) {
		relay->report.seen_ns = now_ns;
		send_report(relay);
	}
	failure = channel->destination < 0
			  ? 0
			  : write_patiently(channel->destination, fresh, (size_t)size);
	if (failure == EPIPE) {
		/* The command is to learn that its reader has gone, as in a plain run. */
		close_channel(channel);
	} else if (failure && !relay->report.lost_errno) {
		relay->report.lost_errno = failure;
		send_report(relay);
	}
	relay->kept[index] = total < text_size ? total : text_size - 1;
	memmove(buffer, buffer + total - relay->kept[index], relay->kept[index]);
	return (size_t)size;
}

static bool has_writers(const struct relay *relay)
{
	return relay->setup.channels[0].source >= 0 || relay->setup.channels[1].source >= 0;
}

/* Passes on what is waiting. Returns whether this process, by then a child, goes on relaying. */
static bool finish(struct relay *relay)
{
	for (int index = 0; index < OUTPUT_CHANNELS; index++)
		for (size_t total = 0, size = 1; size && total < BACKLOG_SIZE; total += size)
			size = pass_on(relay, index);
	/* The collector waits for this process, so a child takes over if writers remain. */
	if (!has_writers(relay) || SYS(SYS_clone, SIGCHLD))
		return false;
	close(relay->setup.control);
	relay->setup.control = -1;
	return true;
}

int output_relay_run(void *setup)
{
	struct relay relay = { .setup = *(struct output_relay *)setup, .report.seen_ns = NEVER };
	sigset_t signals;

	/* Only the end of its input ends it, so that no signal loses the command's last output. */
	prctl(PR_SET_PDEATHSIG, 0);
	sigfillset(&signals);
	sigdelset(&signals, SIGTTOU);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	for (int index = 0; index < OUTPUT_CHANNELS; index++)
		relay.buffers[index] = memory_resize(NULL, strlen(relay.setup.text) + READ_SIZE);
	while (has_writers(&relay)) {
		struct pollfd waits[] = { { relay.setup.channels[0].source, POLLIN, 0 },
					  { relay.setup.channels[1].source, POLLIN, 0 },
					  { relay.setup.control, POLLIN, 0 } };

		poll(waits, COUNT_OF(waits), -1);
		for (int index = 0; index < OUTPUT_CHANNELS; index++)
			if (waits[index].revents)
				pass_on(&relay, index);
		if (waits[OUTPUT_CHANNELS].revents && !finish(&relay))
			break;
	}
	for (int index = 0; index < OUTPUT_CHANNELS; index++)
		free(relay.buffers[index]);
	return 0;
}
