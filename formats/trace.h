/* The trace model: what every reader produces, and every writer, analysis and report consumes. */
#pragma once

#include "formats/calls.h"

/* Pointers to arrays in this file are stb_ds arrays. Numbers refer to the set's tables. */

typedef uint32_t text_id;

enum {
	NO_TEXT = 0
};

/* Any bytes, with a NUL after them. */
struct trace_text {
	const char *bytes;
	uint32_t size;
};

/* A reason in words, and how often it applied. */
struct trace_tally {
	text_id reason;
	uint64_t count;
};

/* One build of an executable or a shared library. */
struct trace_module {
	text_id path;
	text_id alias;	  /* the base name that it was loaded by, where a link makes that differ */
	text_id build_id; /* in hexadecimal */
	uint64_t code_hash; /* tells builds apart without a build id */
	uint64_t code_size;
	uint32_t armed;
	struct trace_tally *skipped;
};

struct trace_function {
	uint32_t module;
	text_id name;	  /* the raw symbol */
	uint64_t address; /* ELF virtual address */
	uint32_t size;
};

enum trace_event_set {
	TRACE_CALLS = 1 << 0,
};

/* One start of a command, with all its descendants. */
struct trace_run {
	text_id arguments; /* each followed by a NUL */
	uint64_t unix_time_ns;
	uint64_t weight;
	uint32_t events; /* enum trace_event_set */
};

enum trace_origin {
	ORIGIN_EXEC,
	ORIGIN_FORK,
	ORIGIN_COUNT,
};

enum trace_end {
	END_UNKNOWN,
	END_EXIT,
	END_SIGNAL,
	END_EXEC,
	END_RUNNING,
	END_COUNT,
};

struct trace_mark {
	text_id name;
	uint64_t time_ns;
};

/* A module that an image loaded. */
struct trace_load {
	uint32_t module;
	text_id problem; /* why it ran untraced */
};

/* A program image: fork starts one, and exec starts another. Times are from the run's start. */
struct trace_image {
	/* Random, and shared by an exec'd image and its forks, which together are one trace. */
	uint64_t key;
	uint32_t run;
	uint32_t pid;
	uint32_t ppid;	/* 0 if unknown */
	uint8_t origin; /* enum trace_origin */
	uint8_t end;	/* enum trace_end */
	uint8_t status; /* the exit code or the signal */
	text_id exe;
	text_id arguments; /* each followed by a NUL */
	text_id unprobed_reason;
	uint64_t start_ns;
	uint64_t end_ns;
	uint64_t waited_ns; /* for its modules to be prepared */
	uint64_t lost_events;
	struct trace_load *loads;
	struct trace_tally *notes; /* other ways in which it is short of the truth */
	struct trace_mark *marks;
	struct packed_calls calls;
};

/* What is known to be absent. */
struct trace_totals {
	uint64_t unsampled_traces;
	uint64_t lost_images;
	uint64_t unfinished_recordings; /* cut short, or whose collector was killed */
};

struct trace_index;

/* Any number of recordings. Equal texts, modules and functions are stored once. */
struct trace_set {
	struct trace_text *texts;
	struct trace_module *modules;
	struct trace_function *functions;
	struct trace_run *runs;
	struct trace_image *images;
	struct trace_totals totals;
	struct trace_index *index;
};

void trace_set_init(struct trace_set *set);
void trace_set_free(struct trace_set *set);
void trace_image_free(struct trace_image *image);

/* These return the number of the new entry or of its equal. The set takes over their arrays. */
text_id trace_add_text(struct trace_set *set, const void *bytes, size_t size);
uint32_t trace_add_module(struct trace_set *set, struct trace_module *module);
uint32_t trace_add_function(struct trace_set *set, const struct trace_function *function);
/* A key that another run has already, as when a file is merged twice, is replaced. */
void trace_add_image(struct trace_set *set, struct trace_image *image);

/* Puts the images in order of run, then of start. */
void trace_sort_images(struct trace_set *set);

/* NULL for NO_TEXT. */
static inline const char *trace_text(const struct trace_set *set, text_id text)
{
	return set->texts[text].bytes;
}

/* Steps through a list of arguments. Start with NULL; it gives NULL at the end. */
const char *trace_next_argument(const struct trace_set *set, text_id list, const char *previous);

void trace_tally_add(struct trace_tally **tallies, text_id reason, uint64_t count);

/* The traces in the set. */
uint64_t trace_samples(const struct trace_set *set);
uint64_t trace_lost_events(const struct trace_set *set);

/* Counts come from files, so their sums must not wrap round to something small. */
static inline uint64_t saturating_add(uint64_t left, uint64_t right)
{
	return left + right < left ? UINT64_MAX : left + right;
}
