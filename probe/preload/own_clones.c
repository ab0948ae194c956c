#include "probe/preload/own_clones.h"

#include "probe/core/recorder_state.h"
#include "probe/preload/arch.h"
#include "probe/preload/code_writing.h"
#include "probe/preload/sparse.h"

#include <linux/sched.h>

/* By the place in the list of vfork children. Sequentially consistent, and off the usual path. */
SPARSE struct {
	_Atomic uint32_t awaited; /* the token with which the child will return from the call */
	uint32_t left;
} child_tokens[MAX_VFORK_CHILDREN];

struct clone_request {
	uint64_t flags;
	uint64_t stack_pointer; /* the child's, or 0 for its parent's */
};

static struct clone_request request_of(const struct own_call *call)
{
	const struct clone_args *block = (const void *)call->arguments[0];

	if (call->number == SYS_clone)
		return (struct clone_request){ (uint64_t)call->arguments[0],
					       (uint64_t)call->arguments[1] };
#ifdef SYS_vfork
	if (call->number != SYS_clone3)
		return (struct clone_request){ .flags = call->number == SYS_vfork
								? CLONE_VM | CLONE_VFORK
								: 0 };
#endif
	/* Programs find out whether it exists through a call that they know to be invalid. */
	if ((uint64_t)block < page_size() || (uint64_t)call->arguments[1] < CLONE_ARGS_SIZE_VER0 ||
	    (uint64_t)call->arguments[1] > page_size())
		return (struct clone_request){ .flags = CLONE_THREAD };
	return (struct clone_request){ block->flags, block->stack + block->stack_size };
}

bool own_clone_begin(const struct own_call *call, struct own_clone *clone)
{
	const struct clone_request request = request_of(call);
	size_t index;

	if (request.flags & CLONE_THREAD || !recorder_is_ready())
		return false;
	*clone = (struct own_clone){ .time_ns = recorder_now() };
	if (!(request.flags & CLONE_VM)) {
		recorder_before_fork();
		return true;
	}
	clone->child = vfork_child_expect(request.flags & CLONE_VFORK);
	if (!clone->child)
		return false;
	index = vfork_child_index(clone->child);
	child_tokens[index].left = 0;
	child_tokens[index].awaited = call_token(
		call->place, request.stack_pointer ?: arch_stack_pointer(call->registers));
	return true;
}

bool own_clone_enter_child(uint32_t token)
{
	if (!recorder.process->vfork_children.count)
		return false;
	for (size_t index = 0; index < MAX_VFORK_CHILDREN; index++) {
		if (child_tokens[index].awaited != token)
			continue;
		child_tokens[index].awaited = 0;
		vfork_child_enter(vfork_child_at(index));
		return true;
	}
	return false;
}

static void end_fork(const struct own_clone *clone, long result)
{
	if (result) {
		recorder_after_fork();
		if (result > 0)
			recorder_put_at(EVENT_FORKED, (uint32_t)result, clone->time_ns);
		return;
	}
	code_protect_after_fork();
	recorder_in_fork_child();
	handover_count_fork(recorder_handover());
}

uint32_t own_clone_end(const struct own_clone *clone, long result)
{
	uint32_t left;
	size_t index;

	if (!clone->child) {
		end_fork(clone, result);
		return 0;
	}
	/* Nothing tells when such a child has gone, so it stays listed. */
	if (result >= 0 && !clone->child->parent_waits)
		return 0;
	index = vfork_child_index(clone->child);
	left = child_tokens[index].left;
	child_tokens[index].awaited = 0;
	vfork_child_forget(clone->child);
	return left;
}

void own_clone_leave_token(uint32_t token)
{
	const struct vfork_child *child = vfork_child_calling();

	if (child)
		child_tokens[vfork_child_index(child)].left = token;
}
