/*
 * An armed copy: the module's whole ELF file, followed by the sites and the stubs. The collector
 * writes it and the probe maps it, read-only. In memory:
 *
 *   | link | tallies |   | sites | stubs |   ...   | the module's code |
 *    anonymous, zeroed    from the copy             from the copy
 *
 * Each armed function has a site near its start: instructions that every call runs, of which the
 * first bytes are now a jump to the function's stub. The stub keeps the function's tally, runs the
 * displaced instructions and jumps back. It calls the probe's handler at the first call, and then
 * once in each lap of 256 calls. So the code never has to change. The probe restores the site of a
 * hot function only to save time.
 *
 * A guard is a site just before a system call in the module's own code. Its stub shows the call to
 * the handler. The instructions are the processor's: see shm/ARCH/stubs.h.
 *
 * For the syscalls stream, the C library and the loader have copies of another kind, without armed
 * functions. Each system call has a guard, and a site just after it that shows the return. The
 * instruction stays in its place, where cancellation and unwinders expect a blocked thread. Since
 * glibc 2.41, all calls that can be cancelled pass one function, the gate, which must stay whole.
 * There the sites lie around the calls of the gate, as they do for musl's.
 *
 * A module with its own calls, such as a static program, starts processes where no wrapper can be.
 * Each of its copies has such pairs of sites, at least around the calls that the probe follows.
 *
 * Stubs in Go's code call handlers of their own, which leave the goroutine's small stack at once.
 * One more pair of sites lies around the runtime's call of each package's init, as around a gate.
 */
#pragma once

#include "shm/os/page.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

enum {
	ARMED_MAX_SEGMENTS = 4,
	ARMED_MAX_JUMP_SIZE = 5,
	ARMED_MAX_REFERENCES = 5,
};

enum tally_state {
	TALLY_UNCALLED, /* the stub calls the handler each time */
	TALLY_PARKED,	/* the site stays armed, and the stub has stopped counting */
	TALLY_RESTORED,
	TALLY_LAST_LAP, /* each state above this one has one more lap to go */
};

struct armed_tally {
	_Atomic uint8_t state; /* only the probe writes it, so no stub can undo a reset */
	uint8_t calls_left;    /* in this lap; threads that race on it only make the lap longer */
};

/* The probe fills in all but the tallies. */
struct armed_link {
	uint64_t handler;
	uint64_t system_call_handler; /* for the stubs with an enum system_call_ticket */
	uint64_t go_handler, go_system_call_handler;
	uint64_t for_probe[12];
	struct armed_tally tallies[];
};

/* What a stub gives the handler: its function's number, perhaps with the first; or the second. */
#define TICKET_MAY_FAULT (UINT32_C(1) << 31)
#define TICKET_GUARD UINT32_MAX

/* What a stub beside a system call gives its own handler. */
enum system_call_ticket {
	TICKET_BEFORE_EXIT = 0,	      /* a whole ticket; the first argument is the code */
	TICKET_PLACE = (1 << 27) - 1, /* the ELF virtual address at which the call returns */
	TICKET_AFTER_BARE_READ = 1 << 27,
	TICKET_AT_GATE = 1 << 28,
	TICKET_AFTER_CALL = 1 << 29,
	TICKET_AFTER_CLONE = 1 << 30,
};

/* Among those, for the call of an init. */
#define TICKET_AT_INIT (UINT32_C(1) << 31)

enum site_flag {
	/* A displaced instruction can fault, and a signal handler would then find the stub's
	 * address for its own. So this site is restored at the first call, wherever it may be. */
	SITE_MAY_FAULT = 1 << 0,
	SITE_IS_GUARD = 1 << 1,
	/* A function's site that is a guard too. Its stub goes on to the guard's. */
	SITE_SHARED_WITH_GUARD = 1 << 2,
	/* A loop passes it too, so after a reset a call that is under way would pass for a new one.
	 */
	SITE_IN_LOOP = 1 << 3,
	/* These count among the guards. One site may lie after a call and before the next. */
	SITE_BEFORE_SYSTEM_CALL = 1 << 4,
	SITE_BEFORE_GATE = 1 << 5,
	SITE_AFTER_SYSTEM_CALL = 1 << 6,
	SITE_AFTER_CLONE = 1 << 7,
	/* Only the stub's writer sees the rest. */
	SITE_AFTER_BARE_READ = 1 << 8, /* after a read that has no room for a site before it */
	SITE_IN_GO = 1 << 9,
	SITE_AT_INIT = 1 << 10,
	SITE_BEFORE_EXIT = 1 << 11, /* at the start of a function that only exits */
};

/* Those of the functions come first, and then the guards. Each kind is by address, as its stubs
 * are. */
struct armed_site {
	uint32_t address; /* ELF virtual address */
	uint32_t stub;	  /* its first byte, counted from the first site */
	uint8_t original[ARMED_MAX_JUMP_SIZE];
	uint8_t flags;
	/* These count from the stub's first byte. */
	uint8_t landing;	/* where the jump leads */
	uint8_t displaced;	/* where the displaced instructions start */
	uint8_t displaced_call; /* where a call among them starts, or 0 */
	/* The fields that lead into the module, and so change if the stubs move. 0 is none. */
	uint8_t references[ARMED_MAX_REFERENCES];
	uint8_t stub_size;
	uint8_t red_zone; /* the bytes below the stack pointer that may hold the program's data */
};

struct armed_init {
	uint32_t address; /* ELF virtual address of the function */
	uint32_t package; /* its name, counted from the end of the list */
};

/* With ARMED_TIMES_INITS, this follows the last site. */
struct armed_inits {
	uint32_t count;
	struct armed_init inits[]; /* by address */
};

/* Whole pages of executable code. */
struct armed_segment {
	uint64_t address; /* ELF virtual address */
	uint64_t offset;
	uint64_t size;
};

enum armed_flag {
	/* Write the jumps into the module's own mapping, so that /proc/self/maps still names it. */
	ARMED_IN_PLACE = 1 << 0,
	ARMED_HAS_UNGUARDED_CALLS = 1 << 1,
	ARMED_MAY_RESET = 1 << 2,	 /* it was linked with onset_reset */
	ARMED_NAMES_MPROTECT = 1 << 3,	 /* so it might get the C library's own from dlsym */
	ARMED_FOR_SYSTEM_CALLS = 1 << 4, /* it shows them all, unless it has the next flag */
	ARMED_MISSES_SYSTEM_CALLS = 1 << 5,
	ARMED_HAS_OWN_CALLS = 1 << 6,
	ARMED_HAS_GO = 1 << 7,
	ARMED_TIMES_INITS = 1 << 8,
	ARMED_BREAKS_FIPS_MODE = 1 << 9,       /* it has sites in the code that Go would hash */
	ARMED_CHECKS_BRANCH_TARGETS = 1 << 10, /* AArch64's BTI */
	ARMED_HAS_SCALABLE_VECTORS = 1 << 11,  /* its SVE or SME */
	ARMED_MISSES_OWN_CALLS = 1 << 12,      /* one that may start a process or a thread */
	ARMED_EXECS_INLINE = 1 << 13,
};

struct armed_layout {
	struct armed_segment segments[ARMED_MAX_SEGMENTS];
	/* The sites and the stubs. The address may be "negative": it is added to the load bias. */
	struct armed_segment stubs;
	uint32_t segment_count;
	uint32_t function_count;
	uint32_t flags;
	uint32_t guard_count;
};

/* Where in the link a stub finds its handler. `flags` is of enum site_flag. */
static inline size_t armed_handler_slot(uint16_t flags, bool has_system_call_ticket)
{
	if (flags & SITE_IN_GO)
		return has_system_call_ticket ? offsetof(struct armed_link, go_system_call_handler)
					      : offsetof(struct armed_link, go_handler);
	return has_system_call_ticket ? offsetof(struct armed_link, system_call_handler)
				      : offsetof(struct armed_link, handler);
}

static inline uint64_t armed_code_end(const struct armed_layout *layout)
{
	const struct armed_segment *last = &layout->segments[layout->segment_count - 1];

	return last->address + last->size;
}

/* Of the link with its tallies, which ends where the sites begin. */
static inline uint64_t armed_link_size(uint32_t function_count)
{
	return page_ceiling(sizeof(struct armed_link) +
			    function_count * sizeof(struct armed_tally));
}

/* The calls that can change the program's code, give it threads, or restrict the probe. */
static inline bool armed_needs_guard(long number)
{
	return number == SYS_mprotect || number == SYS_pkey_mprotect || number == SYS_mmap ||
	       number == SYS_munmap || number == SYS_mremap || number == SYS_madvise ||
	       number == SYS_clone || number == SYS_clone3 || number == SYS_prctl ||
	       number == SYS_seccomp;
}

/* Those that return in a new process or thread too. */
static inline bool armed_is_clone(long number)
{
#ifdef SYS_fork
	if (number == SYS_fork || number == SYS_vfork)
		return true;
#endif
	return number == SYS_clone || number == SYS_clone3;
}

static inline bool armed_is_exec(long number)
{
	return number == SYS_execve || number == SYS_execveat;
}

static inline bool armed_starts_process(long number)
{
	return armed_is_clone(number) || armed_is_exec(number);
}

/* In a module with its own calls, the probe must see these begin and return. */
static inline bool armed_is_followed(long number)
{
	return armed_starts_process(number) || number == SYS_wait4 || number == SYS_waitid ||
	       number == SYS_setns || number == SYS_mmap;
}

/* And these begin. */
static inline bool armed_is_expected(long number)
{
	return armed_needs_guard(number) || number == SYS_exit_group || number == SYS_unshare ||
	       number == SYS_mlockall || number == SYS_ptrace;
}
