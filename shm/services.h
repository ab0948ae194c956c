/* What the preloaded probe offers to libonset.a and `onset mark`, so that all use one ring. */
#pragma once

#include "shm/events.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* A module that was built with -finstrument-functions. It has this section, and is never armed. */
#define COMPILED_NOTE_SECTION ".note.onset"

/* A module that calls onset_reset has this one. */
#define RESET_NOTE_SECTION ".note.onset.reset"

struct compiled_module {
	const void *header;  /* its ELF header */
	const void *dynamic; /* or NULL */
	/* add_module fills in the rest. */
	const _Atomic uint32_t *epoch; /* from 1; each reset starts a new one */
	uint32_t number;
	bool is_library;
};

/* All but the name may be NULL. An activity has only a name, which is its kind. */
struct region_name {
	const char *name, *description, *group, *group_description;
	uint64_t *hash; /* where texts that never change may have it kept; it starts as 0 */
};

struct region_result {
	uint32_t measured; /* a bit for each of `values` */
	uint64_t values[VALUE_LABEL];
	const struct region_name *charged_to; /* or NULL */
};

/* Fills in the first four values, and returns their bits. */
static inline uint32_t region_values_of(const struct rusage *usage, uint64_t *values)
{
	values[VALUE_USER_US] =
		(uint64_t)(usage->ru_utime.tv_sec * 1000000 + usage->ru_utime.tv_usec);
	values[VALUE_SYSTEM_US] =
		(uint64_t)(usage->ru_stime.tv_sec * 1000000 + usage->ru_stime.tv_usec);
	values[VALUE_MINOR_FAULTS] = (uint64_t)usage->ru_minflt;
	values[VALUE_MAJOR_FAULTS] = (uint64_t)usage->ru_majflt;
	return (1 << VALUE_MEMORY) - 1;
}

/* Programs carry libonset.a from any release, so members are only ever added at the end. */
struct probe_services {
	void (*mark)(const char *name);
	void (*reset)(void);
	/* False if its calls are not to be recorded. */
	bool (*add_module)(struct compiled_module *module);
	/* False if the caller is a child in its parent's memory, whose call is not the parent's. */
	bool (*first_call)(uint32_t module, uint64_t address);
	void (*lose_calls)(void);
	/* The POOL_COUNT_ flags, or 0 where system calls have become unsafe. */
	uint32_t (*region_counters)(void);
	/* Returns a token for end_region, or 0 if not recorded. `onset span` has thread 0. */
	uint64_t (*begin_region)(const struct region_name *name, bool is_activity, uint32_t thread);
	/* Reads the clock, and then calls `measure` unless that is NULL. */
	void (*end_region)(uint64_t token,
			   void (*measure)(void *context, struct region_result *result),
			   void *context);
	/* Warns of a prctl or seccomp call. NULL in a preloaded probe, which wraps those. */
	void (*expect_system_call)(long number, const long *arguments);
	/* Whether a seccomp filter might kill for a system call. */
	bool (*is_restricted)(void);
};

/* An injected probe has no symbols to be found by. It fills this in: see shm/exec/notes.h. */
struct services_slot {
	const struct probe_services *services;
	size_t size;
};

#define PROBE_SERVICES_SYMBOL "onset_probe_services"
/* A size_t. A probe without it has only `mark`. */
#define PROBE_SERVICES_SIZE_SYMBOL "onset_probe_services_size"
