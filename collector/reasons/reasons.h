/*
 * The code and the words of each reason why something was not traced. A code is part of the
 * interface: it never changes, and docs/reading.md lists it.
 */
#pragma once

#include "formats/model/trace.h"

/* For an enum unprobed_reason. UNPROBED_NONE means that nothing was seen to be in the way. */
const struct reason *reason_of_unprobed(uint32_t number);
/* Why a module ran untraced. NULL if it was armed, or if the collector itself declined. */
const struct reason *reason_of_arm_status(uint32_t number);
/* The same for an enum unarmable_reason. NULL for UNARMABLE_NONE. */
const struct reason *reason_of_unarmable(uint32_t number);
/* For a probe's note on its image. */
const struct reason *reason_of_note(uint32_t number);

/* What the collector finds out by itself. */
enum collector_reason {
	/* Why a process was not probed. */
	REASON_NOT_YET_PROBED,
	REASON_SEEN_BY_PARENT,
	REASON_SEEN_BY_KERNEL,
	REASON_SEEN_IN_PROC,
	/* Why a module ran untraced. */
	REASON_LOADER,
	REASON_NO_CACHE,
	REASON_CACHE_UNWRITABLE,
	REASON_PREPARATION_FAILED,
	REASON_PREPARER_MISSING,
	REASON_TOO_MANY_FUNCTIONS,
	/* Notes. */
	REASON_POOL_DAMAGED,
	REASON_RING_DAMAGED,
	REASON_NOT_PRELOADED,
	REASON_FAULTS_HIDDEN,
	REASON_OTHER_CLOCK,
	REASON_INLINE_SYSTEM_CALLS,
	REASON_COUNT,
};

const struct reason *reason_of_collector(enum collector_reason number);
