/* Which ring the running code writes to: its image's own, or a vfork child's. */
#pragma once

#include "probe/handover.h"

#include <time.h>

typedef int clock_reader(clockid_t clock, struct timespec *time);

struct recorder_setup {
	struct session session;
	enum start_kind kind;
	char *const *arguments;
	const char *exec_path;	  /* AT_EXECFN, or NULL */
	clock_reader *read_clock; /* NULL for the system call */
};

enum {
	GUEST_MAX_ENTRIES = 500
};

/* A child that runs in its parent's memory, as after vfork. */
struct guest {
	/* The vfork wrapper's assembly keeps these two here, off the stack that the child uses. */
	uint64_t return_address;
	uint64_t saved_rbx;
	int (*function)(void *); /* what clone was asked to run */
	void *argument;
	_Atomic int32_t pid; /* 0: free, -1: not running yet */
	int32_t host_pid;
	struct ring_writer ring;
	bool is_brief;
	uint32_t filters; /* seccomp filters that it has installed */
	bool attached;
	bool borrows_ring;    /* see struct event_guest */
	uint32_t entry_count; /* first calls that it took from its parent */
	struct armed_stub *entries[GUEST_MAX_ENTRIES];
};

/* Attaches after an exec. For `channel`, see handover_attach. */
bool recorder_start(const struct recorder_setup *setup, int *channel);
/* NULL outside a recording. */
const struct handover *recorder_handover(void);

/* Whether events are being recorded. After a raw fork this attaches the child. */
bool recorder_is_ready(void);
uint64_t recorder_now(void);

void recorder_put(enum event_kind kind, uint32_t value);
void recorder_put_at(enum event_kind kind, uint32_t value, uint64_t time_ns);
/* An event with a structure, then `strings` and `arguments`: NULL-terminated lists, or NULL. */
void recorder_describe(enum event_kind kind, uint64_t time_ns, const void *head, size_t head_size,
		       const char *const *strings, char *const *arguments);
void recorder_mark(const char *name);
void recorder_note(enum note note, uint32_t count);

/* For pthread_atfork. */
void recorder_before_fork(void);
void recorder_after_fork(void);
void recorder_in_fork_child(void);

/*
 * In the parent, before the child exists. `is_brief` if the parent waits for it to exec or exit.
 * NULL if there is no recording or no room.
 */
struct guest *recorder_expect_guest(bool is_brief);
/* In the child. */
void recorder_admit_guest(struct guest *guest);
/* In the parent, once the child has left its memory. */
void recorder_dismiss_guest(struct guest *guest);
/* The caller, if it is a guest. */
struct guest *recorder_guest(void);

/* From now on make no system call, here or in any child: a seccomp filter may kill for one. */
void recorder_enter_sandbox(void);
bool recorder_is_sandboxed(void);
/* From now on record nothing, here or in any child. */
void recorder_stop(void);

/* The same, and unmaps the ring. No other thread may exist. */
void recorder_give_back_ring(void);

/* Waits only briefly, since the count may be this very thread's, from before a signal. */
bool recorder_await_zero(const _Atomic uint32_t *count);

/* Counts the threads that are restoring an entry. A fork's child starts again from 0. */
_Atomic uint32_t *recorder_patchers(void);
