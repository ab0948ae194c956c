/* Stacks, merged into trees of callers and callees: the data of flame graphs. */
#pragma once

#include "collector/analysis/critical_path.h"

enum flame_kind {
	FLAME_PROGRAM,
	FLAME_FUNCTION,
	FLAME_STATE, /* plus an enum step_kind: a leaf for time that no sample covers */
};

struct flame_node {
	/* The texts are the set's, and any may be NULL. */
	struct flame_key {
		uint32_t parent;  /* 1 + its index, or 0. A parent comes before its children */
		uint32_t kind;	  /* enum flame_kind */
		const char *name; /* a raw symbol, or the call of a wait */
		const char *path; /* of the program, the module, or the file waited for */
	} key;
	uint64_t ns; /* with its callees, and summed over the runs */
};

struct flame {
	struct flame_node *nodes; /* a map */
	uint64_t runs;
};

struct flames {
	struct flame path; /* the samples and the waits on the critical path */
	struct flame cpu;  /* every sample */
};

/* The set's images must be sorted. */
struct flames flames_build(const struct trace_set *set);
void flames_free(struct flames *flames);
