/* The trace model: what every reader produces, and every writer, analysis and report consumes. */
#pragma once

#include "formats/model/calls.h"
#include "formats/model/coverage.h"
#include "formats/model/event_block.h"
#include "formats/model/usage.h"

/* Pointers to arrays in this file are stb_ds arrays. Numbers refer to the set's tables. */

typedef uint32_t text_id;

enum {
	NO_TEXT = 0
};

/* Any bytes, with a NUL after them. */
struct trace_text {
	const char *bytes;
	uint32_t size;
	text_id reason_code; /* where it is the words of a reason */
};

/* Why something was not traced. The words may change between releases, and the code never does. */
struct reason {
	const char *code, *words;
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
	struct coverage coverage;
};

/* The path of the module of all imported functions. Their addresses are hashes of their names. */
#define IMPORTED_MODULE "(LLVM profile)"

/* Builds with the same code are one module, so one address can have a function for each name. */
struct trace_function {
	uint32_t module;
	text_id name;	  /* the raw symbol */
	uint64_t address; /* ELF virtual address */
	uint32_t size;
};

/* A section or a symbol. */
struct trace_extent {
	uint64_t address, size;
	text_id name;
	bool is_code;
};

enum area_flag {
	AREA_IS_MODULE =
		1 << 0, /* its addresses are ELF virtual ones, and otherwise file offsets */
	AREA_IS_DESCRIBED = 1 << 1, /* without this, nothing below the flags is known */
	AREA_IS_PROGRAM = 1 << 2,
	AREA_IS_MOVABLE = 1 << 3,
	AREA_HAS_PACKED_RELOCATIONS = 1 << 4,
};

/* What faults fall in: a file, or memory with a name in brackets, such as AREA_HEAP. */
struct trace_area {
	text_id path;
	uint64_t identity;	       /* tells builds apart */
	uint32_t flags;		       /* enum area_flag */
	uint64_t relative_relocations; /* that are not packed */
	/* By address. Only the symbols that some fault has met are listed. */
	struct trace_extent *sections, *symbols;
};

#define AREA_HEAP "[heap]"
#define AREA_STACK "[stack]"
#define AREA_ANONYMOUS "[anon]"
#define AREA_UNKNOWN "[unknown]"
#define AREA_PROBE "[onset]" /* the probe's own code, data and rings */

/* What a region is called. The kind of an activity is a name without a group. */
struct trace_label {
	text_id name, description, group, group_description;
};

/* What a run was asked to record, and how it went. Each later kind of event has a bit from 16 up.
 */
enum run_flag {
	TRACE_CALLS = 1 << 0,
	TRACE_FAULTS = 1 << 1,
	TRACE_COUNTS_CPU = 1 << 2,
	TRACE_COUNTS_MEMORY = 1 << 3,
	TRACE_COUNTS_INSTRUCTIONS = 1 << 4,
	TRACE_COLD = 1 << 5,
	TRACE_PARTLY_COLD = 1 << 6,
	TRACE_FELL_SHORT = 1 << 7,   /* it timed out, or ended before its goal */
	TRACE_CALL_THREADS = 1 << 8, /* its first calls have their threads */
	TRACE_REACHED_GOAL = 1 << 9,
	TRACE_CPU = 1 << 16,
	TRACE_WAITS = 1 << 17,
	TRACE_TIME = 0xf << 16, /* the kinds that `-e time` stands for */
};

/* One start of a command, with all its descendants. */
struct trace_run {
	text_id arguments; /* each followed by a NUL */
	uint64_t unix_time_ns;
	uint64_t weight;
	uint32_t flags;		 /* enum run_flag */
	text_id module_patterns; /* those of --modules, each followed by a NUL */
};

/* The code of the note that an image may have descendants that are not in the trace. */
#define CHILDREN_UNSEEN_CODE "children_unseen"

enum trace_origin {
	ORIGIN_EXEC,
	ORIGIN_FORK,
	ORIGIN_IMPORTED, /* a trace of an LLVM profile: it has calls, but no process and no times */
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
	text_id untraced_reason;
};

enum details_flag {
	DETAILS_HAS_FAULTS = 1 << 0, /* they were sampled, even if there were none */
	DETAILS_HAS_TOTALS = 1 << 1,
	DETAILS_HAS_UNLOADING = 1 << 2,
	DETAILS_HAS_EXIT = 1 << 3,
	/* loaded_ns is then when the probe started the program, and divides no phases. */
	DETAILS_WAS_INJECTED = 1 << 4,
};

struct event_kind;

/* The events of one kind in one image. */
struct event_stream {
	const struct event_kind *kind; /* NULL for one of a later release */
	text_id unknown_name;	       /* what the file called such a kind */
	struct event_block *blocks;
};

/* What only some images have. */
struct image_details {
	uint64_t base_ns;	     /* the start of the run, by the clock of the blocks */
	uint32_t flags;		     /* enum details_flag */
	uint64_t loaded_ns, main_ns; /* when the constructors and main began, or 0 */
	uint64_t unloading_ns;	     /* when the libraries' destructors began */
	uint64_t exit_ns; /* when the program's own code was done, and the kernel's teardown came */
	/* The kernel's own counts for the whole process. Only its last image has them. */
	uint64_t minor_total, major_total;
	struct event_stream *streams; /* of every kind but first calls and marks */
	/* While it is recorded: what its blocks in the file are filed under, or 0. */
	uint64_t owner;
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
	struct image_usage usage;
	struct trace_load *loads;
	struct trace_tally *notes; /* other ways in which it is short of the truth */
	struct trace_mark *marks;
	struct packed_calls calls;
	struct image_details *details; /* or NULL */
};

/* What is known to be absent. */
struct trace_totals {
	uint64_t unsampled_traces;
	uint64_t uniform_samples; /* with any unsampled: the largest sample that is still uniform */
	uint64_t lost_images;
	uint64_t unfinished_recordings; /* cut short, or whose collector was killed */
	uint64_t lost_fault_records;
};

struct trace_index;

/* Any number of recordings. Equal texts, modules and functions are stored once. */
struct trace_set {
	struct trace_text *texts;
	struct trace_module *modules;
	struct trace_function *functions;
	struct trace_area *areas;
	struct trace_label *labels;
	struct trace_run *runs;
	struct trace_image *images;
	struct trace_totals totals;
	uint64_t key_seed; /* what the keys were drawn with; 0 for those of the recordings */
	struct trace_index *index;
};

void trace_set_init(struct trace_set *set);
void trace_set_free(struct trace_set *set);
void trace_image_free(struct trace_image *image);
/* Adds them if it has none. */
struct image_details *trace_image_details(struct trace_image *image);
void trace_details_free(struct image_details *details);

/* The image's stream of this kind, which is added if it has none. */
struct event_stream *trace_stream(struct image_details *details, const struct event_kind *kind,
				  text_id unknown_name);
/* Takes over the block's arrays. */
void trace_add_block(struct image_details *details, const struct event_kind *kind,
		     struct event_block block);
bool trace_has_stream(const struct trace_image *image, const struct event_kind *kind);
/* An array, which is empty without such a stream. `details` may be NULL. */
struct event_block *trace_blocks(const struct image_details *details,
				 const struct event_kind *kind);

/* These return the number of the new entry or of its equal. The set takes over their arrays. */
text_id trace_add_text(struct trace_set *set, const void *bytes, size_t size);
text_id trace_add_reason(struct trace_set *set, const struct reason *reason);
uint32_t trace_add_module(struct trace_set *set, struct trace_module *module);
uint32_t trace_add_function(struct trace_set *set, const struct trace_function *function);
uint32_t trace_add_area(struct trace_set *set, struct trace_area *area);
/* Of two descriptions for one name and group, the first stays. */
uint32_t trace_add_label(struct trace_set *set, const struct trace_label *label);
/* A key that another run has already, as when a file is merged twice, is replaced. */
void trace_add_image(struct trace_set *set, struct trace_image *image);
/* That replacement alone, for an image that is in the set. See trace_keys.h for `range`. */
void trace_claim_key(struct trace_set *set, struct trace_image *image, uint64_t range);

/* Frees the images with a flag in `is_dropped`, which must be whole traces. */
void trace_drop_images(struct trace_set *set, const bool *is_dropped);
/* Notes that a sample of `kept` traces has left `count` out. */
void trace_count_unsampled(struct trace_totals *totals, uint64_t count, uint64_t kept);

/* Puts the images in order of run, then of start. */
void trace_sort_images(struct trace_set *set);

/* NULL for NO_TEXT. */
static inline const char *trace_text(const struct trace_set *set, text_id text)
{
	return set->texts[text].bytes;
}

/* NULL for NO_TEXT, and "other" for words that came without a code. */
const char *trace_reason_code(const struct trace_set *set, text_id words);

static inline bool trace_is_imported(const struct trace_set *set, uint32_t module)
{
	return !strcmp(trace_text(set, set->modules[module].path), IMPORTED_MODULE);
}

/* A time of a block, from the start of the run. */
static inline uint64_t trace_time(const struct image_details *details, uint64_t clock_ns)
{
	return clock_ns > details->base_ns ? clock_ns - details->base_ns : 0;
}

static inline bool trace_is_unloading(const struct image_details *details, uint64_t time_ns)
{
	return details && details->flags & DETAILS_HAS_UNLOADING &&
	       time_ns >= details->unloading_ns;
}

/* The extent in a sorted array that holds the address, or NULL. */
const struct trace_extent *trace_find_extent(const struct trace_extent *extents, uint64_t address);

/* Steps through a list of arguments. Start with NULL; it gives NULL at the end. */
const char *trace_next_argument(const struct trace_set *set, text_id list, const char *previous);

void trace_tally_add(struct trace_tally **tallies, text_id reason, uint64_t count);

/* The traces in the set. */
uint64_t trace_samples(const struct trace_set *set);
uint64_t trace_seen(const struct trace_set *set);
uint64_t trace_lost_events(const struct trace_set *set);
/* An array of the names of the unknown kinds of event, in the images from `first_image` on. */
text_id *trace_unknown_kinds(const struct trace_set *set, size_t first_image);

/* Counts come from files, so their sums must not wrap round to something small. */
static inline uint64_t saturating_add(uint64_t left, uint64_t right)
{
	return left + right < left ? UINT64_MAX : left + right;
}

static inline uint64_t saturating_multiply(uint64_t left, uint64_t right)
{
	return __builtin_mul_overflow(left, right, &left) ? UINT64_MAX : left;
}
