#include "collector/os/event_loop.h"
#include "formats/base/clock.h"
#include "formats/base/containers.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

struct epoll_loop {
	struct event_loop base;
	int fd;
};

static int epoll_of(const struct event_loop *loop)
{
	return ((const struct epoll_loop *)loop)->fd;
}

static int add_watch(struct event_loop *loop, struct watch *watch)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.ptr = watch };

	if (!epoll_ctl(epoll_of(loop), EPOLL_CTL_ADD, watch->fd, &event) ||
	    (errno == EEXIST && !epoll_ctl(epoll_of(loop), EPOLL_CTL_MOD, watch->fd, &event)))
		return 0;
	return -errno;
}

static int wait_for_watches(struct event_loop *loop, uint64_t timeout_ns)
{
	struct epoll_event events[256];
	int count = epoll_wait(epoll_of(loop), events, COUNT_OF(events),
			       (int)((timeout_ns + MILLISECOND - 1) / MILLISECOND));

	for (int index = 0; index < count; index++)
		arrput(loop->ready, events[index].data.ptr);
	return count < 0 && errno != EINTR ? -errno : 0;
}

static void free_loop(struct event_loop *loop)
{
	close(epoll_of(loop));
	free(loop);
}

struct event_loop *epoll_loop_new(void)
{
	static const struct event_loop_methods methods = { "epoll", add_watch, wait_for_watches,
							   NULL, free_loop };
	const int fd = epoll_create1(EPOLL_CLOEXEC);
	struct epoll_loop *loop;

	if (fd < 0)
		return NULL;
	loop = memory_zeroed(1, sizeof(*loop));
	*loop = (struct epoll_loop){ .base.methods = &methods, .fd = fd };
	return &loop->base;
}
