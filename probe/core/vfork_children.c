#include "probe/core/vfork_children.h"

#include "probe/core/code_lock.h"

/* The atomics here are sequentially consistent: they are off the usual path, or plain loads. */
static struct vfork_children *children;
static _Atomic uint32_t sandboxed; /* counts the filters, which a fork's child inherits */

void vfork_children_init(struct vfork_children *list)
{
	children = list;
}

bool vfork_child_find(struct vfork_child **child)
{
	int32_t pid;

	*child = NULL;
	if (!children || !children->count)
		return false;
	if (sandboxed)
		return (*child = children->running);
	pid = (int32_t)SYS(SYS_getpid);
	if (pid == children->parent_pid)
		return false;
	for (int index = 0; index < MAX_VFORK_CHILDREN && !*child; index++)
		if (children->all[index].pid == pid)
			*child = &children->all[index];
	return true;
}

struct vfork_child *vfork_child_expect(bool parent_waits)
{
	if (!recorder_is_ready())
		return NULL;
	for (int index = 0; index < MAX_VFORK_CHILDREN; index++) {
		struct vfork_child *child = &children->all[index];
		int32_t free_entry = 0;

		if (!atomic_compare_exchange_strong(&child->pid, &free_entry, -1))
			continue;
		child->parent_pid = sandboxed ? 0 : (int32_t)SYS(SYS_getpid);
		child->parent_waits = parent_waits;
		child->filters = 0;
		child->ring.control = NULL;
		child->attached = false;
		/* A borrower is known only by its pid, so the collector must share our pids. */
		child->borrows_ring = parent_waits && recorder_handover()->shares_pids;
		child->call_count = 0;
		if (!parent_waits && recorder_handover()->config.flags & POOL_RECORD_CALLS)
			recorder_note(NOTE_SHARED_WITH_CHILD, 1);
		children->count++;
		return child;
	}
	return NULL;
}

size_t vfork_child_index(const struct vfork_child *child)
{
	return (size_t)(child - children->all);
}

struct vfork_child *vfork_child_at(size_t index)
{
	return &children->all[index];
}

void vfork_child_enter(struct vfork_child *child)
{
	/* Valgrind and some emulators run a vfork as a fork, which has wiped the list. */
	if (!child->pid) {
		recorder_in_fork_child();
		return;
	}
	if (sandboxed) {
		children->running = child->parent_waits ? child : NULL;
		return;
	}
	/* A child that was born into another pid namespace sees no parent. */
	child->borrows_ring &= SYS(SYS_getppid) == child->parent_pid;
	recorder_start_vfork_child(child);
}

void vfork_child_forget(struct vfork_child *child)
{
	const uint32_t calls = child->call_count;

	if (child->ring.control)
		SYS(SYS_munmap, child->ring.control, pool_ring_size(&recorder_handover()->config));
	/* The child's filters went with it. */
	sandboxed -= child->filters;
	atomic_compare_exchange_strong(&children->running, &(struct vfork_child *){ child }, NULL);
	children->count--;
	child->pid = 0;
	if (calls > MAX_VFORK_CALLS)
		recorder_note(NOTE_TAKEN_BY_VFORK, calls - MAX_VFORK_CALLS);
}

struct vfork_child *vfork_child_calling(void)
{
	struct vfork_child *child;

	vfork_child_find(&child);
	return child;
}

void sandbox_enter(void)
{
	struct vfork_child *child = vfork_child_calling();

	if (!sandboxed)
		recorder_note(NOTE_SANDBOXED, 1);
	if (child && child->parent_waits) {
		children->running = child;
		child->filters++;
	}
	sandboxed++;
	code_lock_await();
}

bool sandbox_is_entered(void)
{
	return sandboxed;
}
