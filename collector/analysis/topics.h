/* Gathers an explanation's many causes into the few that a person would act on, and advises. */
#pragma once

#include "collector/analysis/explanation.h"

enum topic_kind {
	TOPIC_COMPUTING,    /* in one module */
	TOPIC_CALLS,	    /* the system calls that were recorded */
	TOPIC_KERNEL,	    /* the rest of its time */
	TOPIC_SEARCHING,    /* for files that are not there */
	TOPIC_STARTING,	    /* exec and the loader; each of that one's main works is a topic */
	TOPIC_CONSTRUCTORS, /* of one module */
	TOPIC_IMPORTS,
	TOPIC_ENDING,	/* destructors and exit */
	TOPIC_PROGRAMS, /* the quick starts and ends of many */
	TOPIC_DISK,	/* one file */
	TOPIC_SLEEP,
	TOPIC_WAIT,
	TOPIC_RUNNABLE,
	TOPIC_ONSET,
	TOPIC_UNKNOWN,
};

/* As in struct cause_key. What does not tell topics of its kind apart is NULL. */
struct topic_key {
	uintptr_t kind; /* enum topic_kind; as wide as a pointer, since the whole is a hash key */
	const char *program, *module, *function, *action, *subject, *import, *library, *constructor;
	const char *script;
};

/* A function or an action within a topic. */
struct topic_part {
	const char *key;
	uint64_t ns;
};

extern const char teardown_part[]; /* a key in TOPIC_ENDING */

struct topic {
	struct topic_key key;
	enum time_state state;		    /* of its largest cause */
	uint64_t ns, guessed_ns, placed_ns; /* as in struct cause */
	uint64_t waits;			    /* that begin in it; a mean, rounded */
	struct topic_part *parts;	    /* an array, the largest first */
	struct topic_part caller;	    /* of much of its computing, if no part stands out */
};

/* An array, the largest first. */
struct topic *topics_of(const struct explanation *explanation);
void topics_free(struct topic *topics);

struct time_advice {
	enum time_advice_kind {
		ADVISE_SLEEP,
		ADVISE_WAIT,
		ADVISE_DISK,
		ADVISE_FUNCTION,
		ADVISE_KERNEL,
		ADVISE_SEARCH,
		ADVISE_LOADER,
		ADVISE_CONSTRUCTORS,
		ADVISE_IMPORT,
		ADVISE_EXIT,
		ADVISE_PROCESSES,
		ADVISE_PROCESSOR,
		ADVISE_PREFETCH,
	} kind;
	const struct topic *topic; /* NULL for ADVISE_PREFETCH, which is about many */
	uint64_t ns;		   /* that it is about */
	uint64_t gain_ns;	   /* an estimate */
};

/* An array, with the largest gain first. docs/explaining.md gives the estimates. */
struct time_advice *advise_on_time(const struct explanation *explanation,
				   const struct topic *topics);
