/*
 * What /proc and process_vm_readv tell of another process's thread. None of it stops the thread,
 * wakes it, or interrupts its call.
 */
#pragma once

#include "collector/binary/unwinder.h"

#include <sys/types.h>

struct thread_id {
	int pid, thread;
};

/* While it runs or is runnable, the two times lag by up to a timer tick. */
struct thread_counters {
	uint64_t run_ns, delay_ns;
	uint64_t slices; /* how often it has got a processor */
};

bool thread_read_counters(struct thread_id id, struct thread_counters *counters);

enum {
	CALL_NONE = -1,	 /* it is in the kernel for a page fault or a signal */
	CALL_HIDDEN = -2 /* we may not ptrace it, or its calls have other numbers than ours */
};

struct blocked_call {
	long number;
	uint64_t arguments[6];
	uint64_t sp, pc;
	char state; /* its letter in ps */
};

enum thread_activity {
	ACTIVITY_GONE,
	ACTIVITY_ACTIVE, /* running or runnable */
	ACTIVITY_BLOCKED,
};

/* Fills in `call` for one that is blocked. */
enum thread_activity thread_read_call(struct thread_id id, struct blocked_call *call);
/* The kernel function in which it waits, or an empty string. */
void thread_read_channel(struct thread_id id, char *name, size_t size);
/* Returns how many bytes could be read. */
size_t thread_read_memory(struct thread_id id, uint64_t address, void *bytes, size_t size);
/* NULL if the call does not tell where its stack is. Free it. */
struct stack_copy *thread_copy_stack(struct thread_id id, const struct blocked_call *call);
bool thread_exists(struct thread_id id);

/* Adds the thread's children to the array, unless it has them. */
void thread_add_children(struct thread_id id, int **pids);
