/* The part of the recorder that regions read inline, since each call would show in their cost. */
#pragma once

#include "probe/core/clock.h"
#include "probe/core/recorder.h"
#include "probe/core/vfork_children.h"

enum {
	CACHED_LABELS = 512
};

enum attachment {
	UNATTACHED, /* what a fork leaves */
	ATTACHING,
	ATTACHED,
	FAILED,
};

/* In MADV_WIPEONFORK memory, so that even the child of a raw fork cannot use its parent's ring. */
struct process_state {
	_Atomic uint32_t attachment;
	_Atomic uint32_t is_code_locked; /* see code_lock.h */
	uint32_t inherited_peak_kib;	 /* a fork inherits none */
	struct vfork_children vfork_children;
	/*
	 * The labels that this image's ring has been told of; forgetting one only costs telling
	 * again. In .bss it would cost every process a further mapping and page.
	 */
	_Atomic uint64_t told[CACHED_LABELS];
};

/* Only recorder.c changes this one. */
extern __attribute__((visibility("hidden"))) struct recorder_state {
	struct process_state *process;
	struct ring_writer own_ring;
	_Atomic bool stopped;
} recorder;

/* The loads below are sequentially consistent, which costs nothing extra on x86-64. */

static inline uint64_t recorder_read_clock(void)
{
	return recorder.stopped ? 0 : probe_clock_read();
}

static inline bool recorder_is_attached(void)
{
	return recorder.process && !recorder.stopped && recorder.process->attachment == ATTACHED;
}

const struct ring_writer *recorder_find_own_ring(void);

/* For events that only an image with a ring of its own can have. A vfork child's is counted as
 * lost. */
static inline const struct ring_writer *recorder_own_ring(void)
{
	return recorder_is_attached() && !recorder.process->vfork_children.count
		       ? &recorder.own_ring
		       : recorder_find_own_ring();
}
