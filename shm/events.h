/* What probes write into a ring. Times are CLOCK_MONOTONIC, and strings end with a NUL. */
#pragma once

#include "shm/ring.h"

enum event_kind {
	EVENT_CALL = 1,	   /* value: the function's number in this recording */
	EVENT_EXEC_FAILED, /* takes back the last EVENT_LAUNCH for this process */
	EVENT_EXIT,	   /* value: the exit code */
	EVENT_FORKED,	   /* value: the child's pid; its time is from before the fork */

	EVENT_START = RING_HAS_BODY, /* struct event_start; after an exec also exe and argv */
	EVENT_MARK,		     /* the name */
	EVENT_LAUNCH,		     /* struct event_launch, directory, path, argv */
	EVENT_REAPED,		     /* struct event_reaped */
	EVENT_MODULE,		     /* struct event_module, the loader's name for it */
	EVENT_NOTE,		     /* struct event_note */
	EVENT_GUEST, /* struct event_guest, and the body of the event that it wraps */
};

enum start_kind {
	START_PRELOADED, /* after an exec, by the preloaded probe */
	START_LINKED,	 /* after an exec, by libonset.a in a program without the probe */
	START_FORKED,
};

struct event_start {
	uint32_t kind;
	uint32_t run;
	int32_t pid; /* both in the process's own pid namespace */
	int32_t ppid;
	uint32_t family; /* for a fork: the serial of the exec'd image that it descends from */
	uint32_t unused;
	/* If not 0, the exe is the path that was exec'd, and its links are left to the collector.
	 */
	uint64_t exe_inode;
};

/*
 * An event of a vfork child, in its parent's ring. The child lives for microseconds in memory that
 * it shares anyway, and a ring of its own would cost more than all else that it does.
 */
struct event_guest {
	int32_t pid;
	uint32_t kind;
	uint32_t value;
};

/* An exec that is about to happen, or a posix_spawn that has. */
struct event_launch {
	int32_t child;	   /* 0 for an exec */
	uint32_t obstacle; /* enum obstacle */
};

struct event_reaped {
	int32_t child;
	int32_t status; /* as from waitpid */
};

enum arm_outcome {
	ARM_DONE,
	ARM_DECLINED, /* the collector said no, and the module's record says why */
	ARM_UNREADABLE,
	ARM_NO_ANSWER,
	ARM_REPLACED,
	ARM_UNVERIFIED,
	ARM_DEBUGGED,
	ARM_NOT_PERMITTED,
	ARM_NO_ROOM,
	ARM_OUTCOME_COUNT,
};

#define NO_MODULE UINT32_MAX

struct event_module {
	uint32_t module;    /* the collector's number for it, or NO_MODULE */
	uint32_t outcome;   /* enum arm_outcome */
	uint64_t waited_ns; /* for the collector to prepare it */
};

/* Ways in which an image's trace can be short of the truth. */
enum note {
	NOTE_DISARMED,
	NOTE_TAKEN_BY_VFORK,
	NOTE_DLOPEN_UNSEEN,
	NOTE_STARTED_LATE,
	NOTE_SHELL_UNSEEN,
	NOTE_SANDBOXED,
	NOTE_CLOCK_FORBIDDEN,
	NOTE_TOO_MANY_MODULES,
	NOTE_RING_GIVEN_BACK,
	NOTE_OTHER_NETWORK,
	NOTE_SHARED_WITH_CHILD,
	NOTE_COUNT,
};

struct event_note {
	uint32_t note;
	uint32_t count;
};
