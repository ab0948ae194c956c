/*
 * A program image while it is being recorded: a process from its fork or an exec to its next exec
 * or its end. It gathers what its ring and the kernel tell. Times are the clock's own, in `trace`
 * too, until it is written.
 */
#pragma once

#include "collector/launch/launcher.h"
#include "collector/modules/module_catalog.h"
#include "collector/perf/address_space.h"
#include "collector/record/loading_intake.h"
#include "collector/record/region_intake.h"
#include "collector/record/system_call_intake.h"
#include "collector/record/usage_ledger.h"
#include "formats/model/faults.h"

/* The kernel's counts for a whole process. A later source is a better one. */
struct fault_totals {
	enum {
		TOTALS_UNKNOWN,
		TOTALS_FROM_PARENT, /* they include the children that it waited for */
		TOTALS_FROM_ITSELF,
		TOTALS_FROM_PROC,
		TOTALS_AT_CUT,
	} source;
	uint64_t minor, major;
	uint64_t read_ns; /* when they were read, or 0 if a wait gave them */
};

/* What an image's ring says about a child process. */
struct child_event {
	enum {
		CHILD_FORKED,	   /* dated from before the fork */
		CHILD_SPAWNED,	   /* dated from before the posix_spawn */
		CHILD_VFORK_EVENT, /* the child's own event, which it wrote to its parent's ring */
		CHILD_COUNTED,	   /* comes just before CHILD_REAPED */
		CHILD_MEASURED,	   /* likewise */
		CHILD_REAPED,
	} kind;
	int pid;
	uint64_t time_ns;
	int status;		      /* for CHILD_REAPED */
	struct fault_totals totals;   /* for CHILD_COUNTED */
	struct usage_reading usage;   /* for CHILD_MEASURED */
	struct launch_record *launch; /* for CHILD_SPAWNED */
	struct ring_event wrapped;    /* for CHILD_VFORK_EVENT; it owns the body */
};

void child_event_free(struct child_event *event);

/* How the collector knows of an image. */
enum image_source {
	IMAGE_FROM_KERNEL, /* only from the kernel's records, so far */
	IMAGE_FROM_PROBE,  /* from its hello, or from the ring that it claimed */
	IMAGE_FROM_VFORK,  /* from its events in its parent's ring */
	IMAGE_UNPROBED,	   /* from whoever started it or waited for it; the probe never spoke */
};

struct backing;

/* What the kernel's records tell of an image. All zero without perf events. */
struct kernel_view {
	enum {
		KERNEL_MISSED_START, /* the record of its fork or exec was lost */
		KERNEL_SAW_FORK,
		KERNEL_SAW_EXEC,
	} origin;
	uint64_t start_ns;
	uint64_t exec_count;	/* numbers the recording's execs; a fork has its parent's number */
	uint32_t exec_serial;	/* for a fork of a probed image: as in struct event_start */
	bool is_polled;		/* /proc stood in for the records, so it began somewhat earlier */
	text_id exe, arguments; /* as far as the lookout has read them; set when it is complete */
	const struct backing *program;	 /* or NULL */
	struct stream_writer *samples;	 /* an array, or NULL without any */
	struct mapping_change *mappings; /* an array of those of its start-up */
	struct address_space last_space; /* once an exec has ended it */
	/* From a look, also without perf events: it made system calls that bypass the C library. */
	bool has_inline_calls;
};

struct process;

struct image {
	const struct process *process;
	enum image_source source;
	struct trace_image trace;
	struct kernel_view kernel;

	uint32_t slot; /* of its ring; NO_SLOT without one, and once it has been read to its end */
	uint32_t serial;
	struct ring_cursor cursor;
	enum {
		RING_UNREAD,
		RING_READ,
		RING_STALLED, /* the last reading stopped at an event that is still being written */
	} reading;

	/* From its hello and its ring. */
	struct event_start start;
	bool has_start, is_clock_guessed;
	uint64_t start_ns;
	uint64_t earliest_ns, latest_ns; /* of its events */
	struct trace_call *calls;	 /* arrays */
	struct child_event *children;	 /* not yet acted on */
	struct {
		uint32_t key;
	} * not_reset;		    /* a set of functions, by the probes' numbers */
	struct launch_record *exec; /* the program that it set out to exec, or NULL */
	uint64_t reset_ns, main_ns, unloading_ns, exit_ns; /* or 0 */
	struct fault_totals totals;
	struct usage_reading usage;
	struct system_call_intake system_calls;
	struct loading_intake *loading; /* or NULL */
	struct stream_writer *streams;	/* an array */
	int exit_code;			/* what it passed to exit, or -1 */

	/* Set when it is complete. */
	struct launch_record *launch; /* that started it, or NULL */
	bool is_first;		      /* of its process */
	bool has_program_samples;     /* beyond any from between a fork and its exec */
};

struct image_reader {
	struct image *image;
	struct native_writer *writer;
	struct module_catalog *catalog;
	struct label_catalog *labels;
	struct system_call_catalog *system_calls;
	const struct loading_context *loading; /* NULL unless that stream is recorded */
};

struct image *image_new(enum image_source source);
void image_free(struct image *image);

/* A ring_event_handler for a struct image_reader. An event that makes no sense counts as lost. */
void image_take_event(void *reader, const struct ring_event *event);
/* For a complete image: adds a wait for preparation that it ended in, and so could not tell of. */
void image_end_waits(const struct image_reader *reader, int pid);
