#include "collector/os/event_loop.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"

#include <errno.h>
#include <liburing.h>
#include <poll.h>

enum {
	QUEUE_SIZE = 64,
	/* The lowest bit of the data in a completion: a read request, not a watch. */
	IS_READ = 1,
};

struct uring_loop {
	struct event_loop base;
	struct io_uring ring;
	size_t reads_in_flight;
};

/* Gives 0 for a result that is no failure: an interruption, a timeout or a full completion queue.
 */
static int unless_transient(int result)
{
	if (result >= 0 || result == -EINTR || result == -ETIME || result == -EBUSY ||
	    result == -EAGAIN)
		return 0;
	return result;
}

static void take_completions(struct uring_loop *loop)
{
	struct io_uring_cqe *completion;

	while (!io_uring_peek_cqe(&loop->ring, &completion)) {
		if (completion->user_data & IS_READ) {
			struct read_request *request = (void *)(completion->user_data - IS_READ);
			const size_t done = completion->res > 0 ? (size_t)completion->res : 0;

			request->buffer = (char *)request->buffer + done;
			request->offset += done;
			request->size -= done;
			loop->reads_in_flight--;
		} else {
			/* A poll can be cancelled or fail without its descriptor being ready. */
			if (completion->res < 0)
				loop->base.failure = completion->res;
			else
				arrput(loop->base.ready, io_uring_cqe_get_data(completion));
		}
		io_uring_cqe_seen(&loop->ring, completion);
	}
}

static int next_entry(struct uring_loop *loop, struct io_uring_sqe **entry)
{
	while (!(*entry = io_uring_get_sqe(&loop->ring))) {
		int result = unless_transient(io_uring_submit(&loop->ring));

		if (result)
			return result;
		take_completions(loop);
	}
	return 0;
}

static int add_watch(struct event_loop *base, struct watch *watch)
{
	struct io_uring_sqe *entry;
	int result = next_entry((struct uring_loop *)base, &entry);

	if (!result) {
		io_uring_prep_poll_add(entry, watch->fd, POLLIN);
		io_uring_sqe_set_data(entry, watch);
	}
	return result;
}

static int wait_for_watches(struct event_loop *base, uint64_t timeout_ns)
{
	struct uring_loop *loop = (struct uring_loop *)base;
	struct __kernel_timespec timeout = { (int64_t)(timeout_ns / SECOND),
					     (long long)(timeout_ns % SECOND) };
	struct io_uring_cqe *first;
	/* The function that does both needs liburing 2.2, and Ubuntu 22.04 has 2.1. */
	int result = unless_transient(io_uring_submit(&loop->ring));

	if (!result)
		result = io_uring_wait_cqe_timeout(&loop->ring, &first, &timeout);
	take_completions(loop);
	return unless_transient(result);
}

static int read_all(struct event_loop *base, int fd, struct read_request *requests, size_t count)
{
	struct uring_loop *loop = (struct uring_loop *)base;
	int result = 0;

	for (size_t index = 0; index < count && !result; index++) {
		struct read_request *request = &requests[index];
		struct io_uring_sqe *entry;

		result = next_entry(loop, &entry);
		if (result)
			break;
		io_uring_prep_read(entry, fd, request->buffer, (unsigned)request->size,
				   request->offset);
		io_uring_sqe_set_data(entry, (char *)request + IS_READ);
		loop->reads_in_flight++;
	}
	while (loop->reads_in_flight && !result) {
		result = unless_transient(io_uring_submit_and_wait(&loop->ring, 1));
		take_completions(loop);
	}
	return result;
}

static void free_loop(struct event_loop *base)
{
	io_uring_queue_exit(&((struct uring_loop *)base)->ring);
	free(base);
}

/* Some sandboxes allow the set-up and block only io_uring_enter. */
static int try_out(struct io_uring *ring)
{
	struct io_uring_cqe *completion;
	int result;

	/* Without these, completions could be lost, and timeouts would post completions. */
	if (~ring->features & (IORING_FEAT_NODROP | IORING_FEAT_EXT_ARG))
		return -ENOSYS;
	io_uring_prep_nop(io_uring_get_sqe(ring));
	result = io_uring_submit_and_wait(ring, 1);
	if (result < 0 || (result = io_uring_peek_cqe(ring, &completion)))
		return result;
	io_uring_cqe_seen(ring, completion);
	return 0;
}

struct event_loop *uring_loop_new(void)
{
	static const struct event_loop_methods methods = { "io_uring", add_watch, wait_for_watches,
							   read_all, free_loop };
	struct uring_loop *loop = memory_zeroed(1, sizeof(*loop));
	int result = io_uring_queue_init(QUEUE_SIZE, &loop->ring, 0);

	loop->base.methods = &methods;
	if (!result && (result = try_out(&loop->ring)))
		io_uring_queue_exit(&loop->ring);
	if (!result)
		return &loop->base;
	free(loop);
	errno = -result;
	return NULL;
}
