/*
 * What surrounds an exec or a spawn, whether a wrapper or a site has seen it coming. It keeps the
 * probe in the new program's environment, takes it out where it would do harm, or has it injected,
 * and tells the collector. It runs in vfork children and signal handlers, and so allocates nothing.
 */
#pragma once

#include "shm/exec/session.h"
#include "shm/exec/unprobed.h"

struct launching {
	int directory_fd;
	const char *path;
	char *const *arguments, *const *environment;
	bool is_spawn;
	bool is_unlocatable; /* the child changes its directory, and the path is relative */
	/* launching_judge and launching_begin fill in the rest. */
	enum unprobed_reason unprobed_reason;
	bool has_asked_for_injection;
	uint64_t time_ns;
};

/* An exec of a descriptor has this for its path. */
struct descriptor_path {
	char text[sizeof("/proc/self/fd/4294967295")];
};

struct descriptor_path descriptor_path_of(int fd);

bool belongs_to_other_recording(char *const *environment);
bool passes_probe_on(char *const *environment);

/* Returns the bytes that the new environment needs, or 0 if the caller's own will do. */
size_t launching_judge(struct launching *launching);
/* Builds it at the start of `memory`, which is aligned for pointers. */
char *const *launching_environment(const struct launching *launching, void *memory);

/* These two go around the call. `child` is that of a spawn, or 0 if it is unknown. */
void launching_begin(struct launching *launching);
void launching_end(const struct launching *launching, bool has_failed, int child);
/* Whether this exec lies between the two. It may miss one of several. */
bool launching_has_begun(const struct launching *launching);

/* Before the program attaches to a process, which the collector may still hold for an injection. */
void launching_expect_tracer(int pid);
