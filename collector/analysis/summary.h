/* Totals over a set: by program, by module, and by kind of gap. */
#pragma once

#include "formats/model/trace.h"

/* Nearest-rank percentiles. */
struct spread {
	uint64_t median, p90, p99, max;
};

struct program_summary {
	text_id exe;
	uint64_t execs, forks;
	uint64_t failures;     /* a non-zero exit code or a signal */
	uint64_t timed;	       /* exec'd images that were seen to end */
	struct spread time_ns; /* without their delays */
	uint64_t counted;      /* exec'd images whose calls were recorded */
	struct spread calls;
};

/* Something that a trace lacks of one program or module, with how often that was so. */
struct gap {
	enum gap_kind {
		GAP_LOST_EVENTS,
		GAP_NOT_PROBED,
		GAP_NOT_TRACED,
		GAP_LOW_COVERAGE,
		GAP_NOTE,
		GAP_UNKNOWN_KIND, /* its reason is the name of the kind of event */
	} kind;
	text_id path; /* of the program or module */
	text_id reason;
	uint64_t images;
	uint64_t count;
	uint64_t covered_bytes, code_bytes; /* for GAP_LOW_COVERAGE */
};

/* These two return arrays, with the most frequent first. */
struct program_summary *summarise_programs(const struct trace_set *set);
struct gap *summarise_gaps(const struct trace_set *set);

/* For each module, how many of its functions were called. The caller frees it. */
uint64_t *summarise_called(const struct trace_set *set);

/* For each run, how long its processes waited for modules to be prepared. The caller frees it. */
uint64_t *summarise_waits(const struct trace_set *set);
