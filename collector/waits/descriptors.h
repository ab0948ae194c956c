/* Names the descriptors that a thread waits on, and finds who holds their other ends. */
#pragma once

#include "collector/waits/wait_description.h"

enum descriptor_use {
	USE_READ,
	USE_WRITE,
	USE_LOCK,
};

struct awaited_fd {
	int fd;
	enum descriptor_use use;
};

/* Only the name, for a wait that no process can end. */
void descriptor_name(int pid, int fd, struct wait_description *description);
/* Sets the subject, the scope and the partners of a wait for any in the array `fds`. */
void descriptors_describe(const struct blocked_thread *thread, const struct awaited_fd *fds,
			  struct wait_description *description);
/* Those that an epoll descriptor watches, as an array. */
struct awaited_fd *descriptors_of_epoll(int pid, int fd);
