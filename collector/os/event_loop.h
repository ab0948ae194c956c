/* Waits for descriptors and copies rings: through io_uring, or where that is blocked, epoll. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* One wait for a descriptor to become readable. Keep it and its descriptor until it has fired. */
struct watch {
	int fd;
	bool pending;
	void (*fired)(void *context, struct watch *watch);
	void *context;
};

struct read_request {
	void *buffer;
	uint64_t offset;
	size_t size;
};

struct event_loop;

struct event_loop_methods {
	const char *name;
	int (*watch)(struct event_loop *loop, struct watch *watch);
	/* Adds the watches that have fired to `ready`. */
	int (*wait)(struct event_loop *loop, uint64_t timeout_ns);
	/* NULL, or reads what it can in one batch, and leaves the rest in the requests. */
	int (*read)(struct event_loop *loop, int fd, struct read_request *requests, size_t count);
	void (*free)(struct event_loop *loop);
};

struct event_loop {
	const struct event_loop_methods *methods;
	struct watch **ready; /* an array */
	int failure;	      /* of a watch: the next dispatch returns it */
};

/* These give NULL, with errno set, where the kernel refuses. */
struct event_loop *uring_loop_new(void);
struct event_loop *epoll_loop_new(void);
void event_loop_free(struct event_loop *loop);

/* Does nothing for a watch that is pending. */
void event_loop_watch(struct event_loop *loop, struct watch *watch);
/* Waits for the first watch to fire, and calls all that have. Returns 0 or a negative errno. */
int event_loop_dispatch(struct event_loop *loop, uint64_t timeout_ns);
/* Returns when all of the reads are complete. */
int event_loop_read(struct event_loop *loop, int fd, struct read_request *requests, size_t count);

/* With plain reads. */
int read_request_finish(int fd, struct read_request request);

#define WATCH_OWNER(watch_pointer, type) ((type *)((char *)(watch_pointer)-offsetof(type, watch)))
