/* Where the wall time of a set's runs went. Each instant of each run belongs to one cause. */
#pragma once

#include "collector/analysis/callers.h"

/* Pointers to arrays in this file are stb_ds arrays. Times and counts are means per run. */

enum time_state {
	STATE_CPU,
	STATE_KERNEL,
	STATE_DISK,
	STATE_SLEEP,
	STATE_WAIT, /* for something outside the run, or for something unknown */
	STATE_RUNNABLE,
	STATE_ONSET,
	STATE_UNKNOWN,
	STATE_COUNT,
};

enum time_phase {
	TIME_PHASE_EXEC,
	TIME_PHASE_LOADER,
	TIME_PHASE_CONSTRUCTORS,
	TIME_PHASE_MAIN,
	TIME_PHASE_AFTER_MARK,
	TIME_PHASE_DESTRUCTORS,
	TIME_PHASE_EXIT,
};

/* The texts are the set's or constants, so equal ones have equal pointers. Any may be NULL. */
struct cause_key {
	uint32_t state; /* enum time_state */
	uint32_t phase; /* enum time_phase */
	const char *program, *mark;
	const char *script; /* of a sleep or a wait; see scripts.h */
	const char *module, *function;
	const char *action;  /* a system call, a function of the C library, or the loader's work */
	const char *subject; /* a path or a peer */
	/* The module that the loader worked for or whose constructors ran, and which of those. */
	const char *library, *constructor;
	const char *import, *outer_import; /* as in struct import_stretch */
	/* Together as wide as a pointer, since the whole is a hash key. */
	uint32_t is_system_call; /* the thread ran in one that was recorded */
	uint32_t found_nothing;	 /* that call sought a file in vain */
};

struct cause {
	struct cause_key key;
	uint64_t ns;
	uint64_t guessed_ns;  /* the part of it that is inferred, and may belong elsewhere */
	uint64_t placed_ns;   /* the part of that in which only the module and function are */
	uint64_t count;	      /* of separate stretches; rounded up */
	uint64_t waits_begun; /* in all runs. A wait that outlasts a mark has a second cause */
	double variance;      /* of `ns` between the runs */
	/* While they are added up. */
	uint64_t run_ns;
	uint64_t last_wait;
};

/* A stretch of the critical path in one thread. */
struct path_link {
	uint32_t run, pid, thread;
	uint64_t start_ns, end_ns;
};

struct explanation {
	uint64_t runs; /* that have the waits stream; the others are left out */
	uint64_t wall_ns;
	double wall_variance;
	uint64_t by_state[STATE_COUNT];
	struct cause *causes; /* the largest first */
	struct path_link *path;
	text_id command;	  /* of the first run */
	uint64_t processes;	  /* in the whole tree */
	uint64_t started_on_path; /* exec'd images that the critical path passes through */
	struct start_count {
		const char *key; /* a program */
		uint64_t value;
	} * starts; /* a map of the same */
	struct chosen_caller
		*callers;      /* a map, for what is computed from main on outside imports */
	uint64_t displaced_ns; /* the part of STATE_RUNNABLE in which no thread of the run ran */
	/* What limits it. These are totals. */
	uint64_t other_runs, failed_runs, cold_runs, polled_runs, unsampled_runs;
	uint64_t lost_samples, lost_records;
	bool has_several_commands, may_lack_processes;
	const char *refusal; /* why there were no perf events, or NULL */
};

/* The set's images must be sorted. */
struct explanation explain_time(const struct trace_set *set);
/* Causes whose keys `reduce` makes equal are one, with the variance of their sum. */
struct explanation explain_time_by(const struct trace_set *set,
				   struct cause_key (*reduce)(struct cause_key));
void explanation_free(struct explanation *explanation);

/* "cpu", as in JSON */
const char *time_state_name(enum time_state state);
