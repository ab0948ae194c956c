/* Decodes the kernel's perf records into items. */
#pragma once

#include "collector/binary/unwinder.h"

struct perf_mapping {
	uint64_t start, size, offset;
	uint64_t device, inode, generation;
	uint32_t protection;
	char path[]; /* or a name such as [heap] */
};

struct perf_item {
	uint64_t time_ns;
	uint64_t position; /* as read, which orders those with the same time */
	enum {
		ITEM_MINOR_FAULT,
		ITEM_MAJOR_FAULT,
		ITEM_MAPPING,
		ITEM_EXEC,
		ITEM_RENAME, /* of a process, not of one of its other threads */
		ITEM_NEW_TASK,
		ITEM_TASK_EXIT,
		ITEM_SWITCH_IN,
		ITEM_PREEMPTED,
		ITEM_BLOCKED,
		ITEM_USER_SAMPLE,
		ITEM_KERNEL_SAMPLE,
		ITEM_SAMPLES_LOST,
	} kind;
	int pid, thread;
	int parent; /* for a new or ended task; it is `pid` for a new thread */
	union {
		struct {
			uint64_t address, instruction;
		};
		char name[16];	  /* after an exec or a renaming */
		int creator;	  /* the thread that made a new task */
		uint64_t loss_ns; /* for how long after it samples were lost */
	};
	struct perf_mapping *mapping;
	struct stack_copy *stack; /* of a sample, or NULL */
};

/* What the samples of one buffer are. */
struct sample_format {
	bool is_cpu;	   /* or else they are faults */
	uint64_t major_id; /* of the event that counts major faults */
	const struct register_numbers *registers;
};

struct perf_event_header;

/* The registers that a sample must hold, for `sample_regs_user`. */
uint64_t perf_register_mask(const struct register_numbers *registers);
/* False for a record that makes no item. It leaves `position` 0, and the time as the kernel's. */
bool perf_item_decode(const struct perf_event_header *header, struct sample_format format,
		      struct perf_item *item);
void perf_item_free(struct perf_item *item);
