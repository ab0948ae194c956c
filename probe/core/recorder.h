/* Which ring the running code writes to: its image's own, or a vfork child's. */
#pragma once

#include "probe/core/handover.h"

#include <link.h>
#include <sys/resource.h>

struct recorder_setup {
	struct session session;
	enum start_kind kind;
	char *const *arguments, *const *environment;
	const char *exec_path; /* AT_EXECFN, or NULL */
	/* As in `ld.so PROGRAM`. /proc/self/exe is then the loader, which puts the program in
	 * AT_EXECFN. */
	bool is_run_by_loader;
	const ElfW(Ehdr) * vdso; /* or NULL */
};

/* Attaches after an exec. */
bool recorder_start(const struct recorder_setup *setup);
/* Opens the executable, as long as the program has not changed its folder. */
const char *recorder_program_path(void);
/* NULL outside a recording. */
const struct handover *recorder_handover(void);

/* Whether events are being recorded. After a raw fork this attaches the child. */
bool recorder_is_ready(void);
/* The same, and the recording has this flag. */
bool recorder_wants(enum pool_flag flag);
/* It attaches a raw fork's child first, whose clock may not be its parent's. */
uint64_t recorder_now(void);

void recorder_put(enum ring_event_kind kind, uint32_t value);
void recorder_put_at(enum ring_event_kind kind, uint32_t value, uint64_t time_ns);
/* An event with a structure, then `strings` and `arguments`: NULL-terminated lists, or NULL. */
bool recorder_describe(enum ring_event_kind kind, uint64_t time_ns, const void *head,
		       size_t head_size, const char *const *strings, char *const *arguments);
void recorder_mark(const char *name);
void recorder_note(enum note note, uint32_t count);
void recorder_put_usage(int32_t child, const struct rusage *usage);
void recorder_exit(int code);

/* For pthread_atfork. */
void recorder_before_fork(void);
void recorder_after_fork(void);
void recorder_in_fork_child(void);

struct vfork_child;
/* In a child that runs in its parent's memory: finds it a ring, and announces it. */
void recorder_start_vfork_child(struct vfork_child *child);

/* From now on reach the collector only through the pool, here and in every descendant. */
void recorder_avoid_sockets(void);
/* From now on record nothing, here or in any child. */
void recorder_stop(void);
/* Whether a system call might now kill the process. */
bool recorder_is_restricted(void);

/* The calling thread's, or 0 where asking for it is not safe. */
static inline uint32_t recorder_thread_id(void)
{
	return recorder_is_restricted() ? 0 : (uint32_t)SYS(SYS_gettid);
}

/* Stops, and unmaps the ring. No other thread may exist. */
void recorder_give_back_ring(void);
/* The same, with all else that it has mapped. */
void recorder_leave(void);
