/* Why the probe cannot enter a program, judged by whoever is about to start it. */
#pragma once

#include "shm/exec/environment.h"

enum unprobed_reason {
	UNPROBED_NONE,
	UNPROBED_STATIC,
	UNPROBED_PRIVILEGED,
	UNPROBED_OTHER_MACHINE,
	UNPROBED_OTHER_LIBC,
	UNPROBED_PROBE_UNREADABLE,
	UNPROBED_ONLY_LISTED,
	UNPROBED_SANDBOXED,
	UNPROBED_OTHER_RECORDING,
	UNPROBED_OTHER_USER,
	UNPROBED_POOL_FULL,
	UNPROBED_POOL_UNREACHABLE,
	UNPROBED_EMULATOR,
	UNPROBED_MUSL,
	UNPROBED_INJECTION_REFUSED,
	UNPROBED_COUNT,
};

/* Whether such a program may start processes that belong in the trace, and that no probe reports.
 */
static inline bool unprobed_reason_hides_children(enum unprobed_reason unprobed_reason)
{
	return unprobed_reason != UNPROBED_NONE && unprobed_reason != UNPROBED_ONLY_LISTED &&
	       unprobed_reason != UNPROBED_OTHER_RECORDING;
}

/* By the name alone. It can be run as a program, with the real one as an argument. */
bool is_glibc_loader(const char *path);

/* What the file at `path`, relative to `directory_fd`, tells by itself. It follows #! lines. */
enum unprobed_reason unprobed_reason_of_file(int directory_fd, const char *path);
/* The same, and what the program's environment and the caller's view of the probe tell. */
enum unprobed_reason unprobed_reason_find(int directory_fd, const char *path,
					  char *const *environment, const char *probe_path);
/* Whether injecting the probe would overcome the reason. `environment` may be NULL. */
bool unprobed_needs_injection(enum unprobed_reason unprobed_reason, char *const *environment);
/* After a chroot, a change of user or Landlock, the loader may not get at the probe. */
bool probe_is_readable(const char *probe_path);

/* `whole` puts in both probe and session. Returns as much of it as such a program may get. */
struct environment_change unprobed_reason_allows(enum unprobed_reason unprobed_reason,
						 struct environment_change whole);
