/* The forks, vforks and clones of a module with its own calls. */
#pragma once

#include "probe/preload/own_calls.h"

struct own_clone {
	uint64_t time_ns;
	struct vfork_child *child; /* NULL for a fork */
};

/* False for a thread, and for a child that cannot be followed. */
bool own_clone_begin(const struct own_call *call, struct own_clone *clone);
/* After any call that has returned 0. Whether the caller is a new child, which it then announces.
 */
bool own_clone_enter_child(uint32_t token);
/* In the parent, and in a fork's child. Returns the token that a vfork child has left, or 0. */
uint32_t own_clone_end(const struct own_clone *clone, long result);

/* A vfork child's exec does not return, so its parent must clean up after that call. */
void own_clone_leave_token(uint32_t token);
