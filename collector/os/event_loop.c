#include "collector/os/event_loop.h"

#include "formats/base/containers.h"

#include <errno.h>
#include <unistd.h>

enum {
	/* io_uring hands each read of a memfd to a kernel thread, which a few reads do not repay.
	 */
	SMALLEST_BATCH = 8,
};

void event_loop_free(struct event_loop *loop)
{
	if (!loop)
		return;
	arrfree(loop->ready);
	loop->methods->free(loop);
}

void event_loop_watch(struct event_loop *loop, struct watch *watch)
{
	if (watch->pending || loop->failure)
		return;
	loop->failure = loop->methods->watch(loop, watch);
	watch->pending = true;
}

int event_loop_dispatch(struct event_loop *loop, uint64_t timeout_ns)
{
	int result =
		loop->failure ?: loop->methods->wait(loop, arrlen(loop->ready) ? 0 : timeout_ns);

	for (size_t index = 0; index < arrlenu(loop->ready); index++) {
		struct watch *watch = loop->ready[index];

		watch->pending = false;
		watch->fired(watch->context, watch);
	}
	array_clear(loop->ready);
	return result;
}

int read_request_finish(int fd, struct read_request request)
{
	for (size_t done = 0; done < request.size;) {
		ssize_t size = pread(fd, (char *)request.buffer + done, request.size - done,
				     (off_t)(request.offset + done));

		if (size <= 0)
			return size ? -errno : -EIO;
		done += (size_t)size;
	}
	return 0;
}

int event_loop_read(struct event_loop *loop, int fd, struct read_request *requests, size_t count)
{
	int result = count >= SMALLEST_BATCH && loop->methods->read
			     ? loop->methods->read(loop, fd, requests, count)
			     : 0;

	/* A batch leaves reads undone if a limit on processes denies it that thread. */
	for (size_t index = 0; index < count && !result; index++)
		result = read_request_finish(fd, requests[index]);
	return result;
}
