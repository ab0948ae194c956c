/*
 * Memory for following a module's own calls. The program may make them on a tiny stack, and what is
 * built for an exec must outlast the handler.
 */
#pragma once

#include "probe/preload/launching.h"

enum {
	SCRATCH_STACK_SIZE = 20 << 10,
	SCRATCH_SIZE = 64 << 10,
};

struct scratch {
	/* The stack ends here, so that a usual exec touches few pages. */
	struct launching launching;
	struct descriptor_path descriptor_path;
	int environment_argument;
	/* Kept for the next exec, since a vfork child's leaves it mapped in the parent. */
	void *annex;
	size_t annex_size;
	char *room[];
};

bool scratch_reserve(void);

/* NULL if none is free. A vfork child has its own, which it need not give back. */
struct scratch *scratch_take(void);
void scratch_give_back(struct scratch *scratch);

/* Memory that is aligned for pointers, and lasts until the next such call. NULL if there is none.
 */
void *scratch_room(struct scratch *scratch, size_t size);

/* Runs the task on the scratch's stack, with signals blocked. In a sandbox it stays where it is. */
void scratch_run(struct scratch *scratch, void (*task)(void *context), void *context);
