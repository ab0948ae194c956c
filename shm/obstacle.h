/* Why the probe cannot enter a program, judged by whoever is about to start it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum obstacle {
	OBSTACLE_NONE,
	OBSTACLE_STATIC,
	OBSTACLE_PRIVILEGED,
	OBSTACLE_OTHER_MACHINE,
	OBSTACLE_OTHER_LIBC,
	OBSTACLE_PROBE_UNREADABLE,
	OBSTACLE_ONLY_LISTED,
	OBSTACLE_SANDBOXED,
	OBSTACLE_OTHER_RECORDING,
	OBSTACLE_OTHER_USER,
	OBSTACLE_POOL_FULL,
	OBSTACLE_POOL_UNREACHABLE,
	OBSTACLE_COUNT,
};

/* Looks at `path`, relative to `directory_fd`, and follows #! lines. */
enum obstacle obstacle_find(int directory_fd, const char *path, char *const *environment,
			    const char *probe_path);
/* After a chroot, a change of user or Landlock, the loader may not get at the probe. */
bool probe_is_readable(const char *probe_path);

/* Whether LD_PRELOAD must lose the probe, because the loader would complain or worse. */
bool obstacle_forbids_preload(enum obstacle obstacle);

/* The size of buffer that program_find needs. `search_path` is PATH, or NULL where it is unset. */
size_t program_path_size(const char *name, const char *search_path);
/* Finds the file that execvp would run. Returns 0, or a negative errno that says why not. */
int program_find(const char *name, const char *search_path, char *path);
