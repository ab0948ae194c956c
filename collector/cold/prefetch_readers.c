#include "collector/cold/prefetch_readers.h"

#include "collector/os/process_facts.h"
#include "formats/base/containers.h"
#include "formats/prefetch/list.h"
#include "shm/os/sys.h"

#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
	/* Enough for the longest list on a spinning disk. One may also have been suspended. */
	PATIENCE_MS = 30 * 1000,
};

static void await_if_reader(int pid)
{
	const int pidfd = pidfd_of_pid(pid);
	struct process_stat process;

	if (pidfd >= 0 && process_stat_read(pid, &process) && !strcmp(process.name, READER_NAME))
		poll(&(struct pollfd){ .fd = pidfd, .events = POLLIN }, 1, PATIENCE_MS);
	sys_close(pidfd);
}

void prefetch_readers_await_children(void)
{
	int *children = process_children(getpid());

	array_each(pid, children)
		await_if_reader(*pid);
	arrfree(children);
}

void prefetch_readers_await_group(void)
{
	int *all = process_list_all();

	array_each(pid, all)
		if (getpgid(*pid) == getpgrp())
			await_if_reader(*pid);
	arrfree(all);
}
