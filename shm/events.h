/* What probes write into a ring. Times are as in clock_frame.h, and strings end with a NUL. */
#pragma once

#include "shm/ring.h"

enum ring_event_kind {
	/* By the only thread of its process. value: the function's number in this recording */
	EVENT_CALL = 1,
	EVENT_EXEC_FAILED, /* takes back the last EVENT_LAUNCH for this process */
	EVENT_EXIT,	   /* value: the exit code */
	EVENT_FORKED,	   /* value: the child's pid; its time is from before the fork */
	EVENT_RESET,	   /* forgets the first calls so far */
	EVENT_MAIN,	   /* main is about to be called, or an injected program's entry */
	EVENT_UNLOADING,   /* the loader is about to run the destructors */
	/* Follows EVENT_RESET. value: the number of a function whose later calls cannot be seen */
	EVENT_NOT_RESET,
	EVENT_IMPORT_END, /* value: its token, perhaps with IMPORT_HAS_FAILED */
	EVENT_DLOPEN,  /* is about to be called. value: the thread, perhaps with DLOPEN_BINDS_NOW */
	EVENT_LOADING, /* value: the thread for which the loader adds modules, or 0 if it removes */
	EVENT_FOLLOW_WAIT, /* has ended. value: the microseconds that REQUEST_FOLLOW took */

	EVENT_START = RING_HAS_BODY, /* struct event_start; after an exec also exe and argv */
	EVENT_MARK,		     /* the name */
	EVENT_LAUNCH,		     /* struct event_launch, directory, path, argv */
	EVENT_REAPED,		     /* struct event_reaped */
	EVENT_MODULE,		     /* struct event_module, the loader's name for it */
	EVENT_NOTE,		     /* struct event_note */
	EVENT_VFORK_CHILD,   /* struct event_vfork_child, and the body of the event that it wraps */
	EVENT_ENTERED,	     /* struct event_thread_entered, or only struct event_entered */
	EVENT_USAGE,	     /* struct event_usage */
	EVENT_LABEL,	     /* its hash as a u64, then four strings, as in struct region_name */
	EVENT_REGION_RESULT, /* an end with more to tell: struct event_region_result */
	EVENT_THREAD_CALL,   /* struct event_thread_call */
	EVENT_IMPORT,	     /* struct event_import, the name */
	EVENT_RESOURCES,     /* struct event_resources */
	EVENT_SYSTEM_CALL,   /* struct event_system_call */
	EVENT_RETURN,	     /* struct event_return, perhaps the path */
	EVENT_CALLER,	     /* struct event_caller, the top of the stack; before EVENT_RETURN */
	EVENT_LIBRARY, /* struct event_library, the folder if the next is relative, its name */
	/* A dynamic tag as a u32 and its text, of the last EVENT_LIBRARY. 0 is LD_LIBRARY_PATH. */
	EVENT_SEARCH_FACT,
	EVENT_CONSTRUCTOR, /* struct event_constructor */

	/* value: the low half of the position of its EVENT_REGION */
	EVENT_REGION_END = RING_TIME_LAST,
	/* struct event_region; it comes after an EVENT_LABEL in the same ring */
	EVENT_REGION = RING_TIME_LAST | RING_HAS_BODY,
};

enum start_kind {
	START_PRELOADED, /* after an exec, by the preloaded probe */
	START_LINKED,	 /* after an exec, by libonset.a in a program without the probe */
	START_FORKED,
	START_INJECTED, /* after an exec, by the probe that the collector has put there */
};

enum start_flag {
	START_CLOCK_ALIGNED = 1 << 0, /* its times are by the collector's clock */
	START_HAS_FOLLOWING = 1 << 1, /* it asks to be followed if it could hide children */
};

struct event_start {
	uint32_t kind;
	uint32_t run;
	int32_t pid; /* both in the process's own pid namespace */
	int32_t ppid;
	uint32_t exec_serial; /* for a fork: of the ring of the exec'd image that it comes from */
	uint32_t flags;	      /* enum start_flag */
	/* If not 0, the exe is given as it was exec'd, and the collector resolves its links. */
	uint64_t exe_inode;
};

/*
 * An event of a vfork child, in its parent's ring. The child lives for microseconds in memory that
 * it shares anyway, and a ring of its own would cost more than all else that it does.
 */
struct event_vfork_child {
	int32_t pid;
	uint32_t kind;
	uint32_t value;
};

/* An exec that is about to happen, or a posix_spawn that has. */
struct event_launch {
	int32_t child;		  /* 0 for an exec */
	uint32_t unprobed_reason; /* enum unprobed_reason */
};

struct event_reaped {
	int32_t child;
	int32_t status; /* as from waitpid */
};

enum arm_status {
	ARM_DONE,
	ARM_DECLINED, /* the collector said no, and the module's record says why */
	ARM_UNREADABLE,
	ARM_NO_ANSWER,
	ARM_REPLACED,
	ARM_UNVERIFIED,
	ARM_DEBUGGED,
	ARM_NOT_PERMITTED,
	ARM_NO_ROOM,
	ARM_FIPS_MODE,
	ARM_STATUS_COUNT,
};

#define NO_MODULE UINT32_MAX

struct event_module {
	uint32_t module;    /* the collector's number for it, or NO_MODULE */
	uint32_t status;    /* enum arm_status */
	uint64_t waited_ns; /* for the collector to prepare it */
};

/* A first call in a process that may have several threads. */
struct event_thread_call {
	uint32_t function; /* as the value of EVENT_CALL */
	uint32_t thread;   /* from gettid, or 0 if the probe may not ask */
};

/* A first call that a compiled probe saw. */
struct __attribute__((packed)) event_entered {
	uint32_t module;
	uint64_t address; /* ELF virtual address, of the function or within it */
};

/* An earlier libonset.a leaves the thread out. */
struct event_thread_entered {
	struct event_entered entered;
	uint32_t thread; /* as in struct event_thread_call */
};

/* The kernel's fault counts of a process that is ending. */
struct event_usage {
	int32_t child; /* 0 for the writer; a child's include those that it has waited for */
	uint32_t unused;
	uint64_t minor, major;
};

#define IMPORT_HAS_FAILED (UINT32_C(1) << 31)

struct event_import {
	uint32_t token;
	uint32_t thread; /* 0 if unknown */
};

/* The kernel's figures for a process that is about to exec or exit, or has been reaped. */
struct event_resources {
	int32_t child; /* 0 for the writer; a child's include those that it has waited for */
	uint32_t peak_kib;
	uint32_t inherited_peak_kib; /* no less than what that began at; UINT32_MAX if unknown */
	uint32_t own_peak_kib;	     /* of the present address space alone, or 0 */
	uint64_t user_us, system_us;
};

enum {
	SYSTEM_CALL_OTHER = 1023, /* stands for every number from here on */
	CALLER_STACK_BYTES = 1024,
	LOADER_STACK_BYTES = 6144, /* its frames are large */
};

struct event_system_call {
	uint32_t token; /* pairs it with its return */
	uint32_t thread : 22, number : 10;
	int32_t first_argument;
};

/* Code may also jump to the place where a call returns, so not every one has a call. */
struct event_return {
	uint32_t token;
	int32_t result; /* INT32_MAX if it does not fit */
	int32_t detail; /* the folder that a path starts from, or else the second argument */
};

struct __attribute__((packed)) event_caller {
	uint64_t address, stack_pointer, frame_pointer;
	uint32_t token;
	uint64_t link_register; /* 0 on a processor without one */
};

#define DLOPEN_BINDS_NOW (UINT32_C(1) << 31)

enum {
	CONSTRUCTOR_SLOTS = 512,
	NO_CONSTRUCTOR_SLOT = CONSTRUCTOR_SLOTS,
};

enum library_role {
	LIBRARY_IS_PLAIN,
	LIBRARY_IS_PROGRAM,
	LIBRARY_IS_LOADER,
	LIBRARY_IS_PROBE,
};

/* A module that the loader has mapped. */
struct event_library {
	uint64_t bias, dynamic; /* the second is where its dynamic section lies */
	uint64_t inode;		/* or 0 */
	uint32_t relocations, lookups;
	uint32_t lazy_lookups; /* that are put off, unless a dlopen asks for them */
	uint16_t slot;	       /* which its constructors' events have */
	uint16_t role;	       /* enum library_role */
};

/* A constructor begins, and so the one before it in that module has returned. */
struct __attribute__((packed)) event_constructor {
	uint64_t address; /* 0 after the last */
	uint32_t thread : 22, slot : 10;
};

#define REGION_IS_ACTIVITY (UINT32_C(1) << 31)

struct __attribute__((packed)) event_region {
	uint32_t thread; /* with REGION_IS_ACTIVITY */
	uint64_t label;
};

/* What the end of a region can tell. */
enum region_value {
	VALUE_USER_US,
	VALUE_SYSTEM_US,
	VALUE_MINOR_FAULTS,
	VALUE_MAJOR_FAULTS,
	VALUE_MEMORY,
	VALUE_INSTRUCTIONS,
	VALUE_LABEL, /* of the region that an activity is charged to */
	VALUE_COUNT,
};

/* Each value that has its bit set follows, in LEB128. The usual ones then fit in one cell. */
struct __attribute__((packed)) event_region_result {
	uint32_t token; /* as for EVENT_REGION_END */
	uint8_t values;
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
	NOTE_RESET_INEXACT,
	NOTE_COMPILED_CALLS_LOST,
	NOTE_CODE_REPLACED,
	NOTE_PYTHON_IMPORTS_UNSEEN,
	NOTE_NODE_MODULES_UNSEEN,
	NOTE_ES_MODULES_JOINED,
	NOTE_SYSTEM_CALLS_UNSEEN,
	NOTE_OWN_CALLS_UNSEEN,
	NOTE_GO_INITS_UNSEEN,
	NOTE_CHILDREN_UNSEEN,
	NOTE_COUNT,
};

struct event_note {
	uint32_t note;
	uint32_t count;
};
