/*
 * The vfork children of this process: those that run in its memory, from vfork or CLONE_VM. They
 * share all the probe's variables, so only getpid tells them from their parent.
 *
 * Seccomp filters are counted here too. Under one, getpid may be fatal, and a filter that a vfork
 * child installs must be forgotten when that child leaves.
 */
#pragma once

#include "shm/ring.h"

enum {
	MAX_VFORK_CALLS = 1000,
	MAX_VFORK_CHILDREN = 128,
};

struct vfork_child {
	_Atomic int32_t pid; /* 0: free, -1: not running yet */
	int32_t parent_pid;
	struct ring_writer ring;
	bool parent_waits; /* until the child execs or exits */
	uint32_t filters;  /* seccomp filters that it has installed */
	bool attached;
	bool borrows_ring; /* see struct event_vfork_child */
	/* Its first calls. It leaves the tallies alone, since they are its parent's. */
	uint32_t call_count;
	uint32_t calls[MAX_VFORK_CALLS];
};

struct vfork_children {
	int32_t parent_pid;
	_Atomic uint32_t count;
	struct vfork_child *_Atomic running; /* in a sandbox, where getpid may not be asked */
	struct vfork_child all[MAX_VFORK_CHILDREN];
};

/* The list must lie in memory that a fork wipes. */
void vfork_children_init(struct vfork_children *list);
/* Whether the caller is a vfork child. If it found no room in the list, `child` is still NULL. */
bool vfork_child_find(struct vfork_child **child);

/*
 * In the parent, before the child exists. NULL if there is no recording or no room.
 */
struct vfork_child *vfork_child_expect(bool parent_waits);
/* Its place in the list, below MAX_VFORK_CHILDREN. */
size_t vfork_child_index(const struct vfork_child *child);
struct vfork_child *vfork_child_at(size_t index);
/* In the child. */
void vfork_child_enter(struct vfork_child *child);
/* In the parent, once the child has left its memory. */
void vfork_child_forget(struct vfork_child *child);
/* The caller, if it is a vfork child. */
struct vfork_child *vfork_child_calling(void);

/* From now on make no system call, here or in any child: a seccomp filter may kill for one. */
void sandbox_enter(void);
bool sandbox_is_entered(void);
