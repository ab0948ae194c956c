/*
 * What onset must know of a kind of event in order to store, merge, export and draw it.
 *
 * The events of one kind in one image are a stream. Each kind packs its streams as suits it, and
 * decodes them to one common form, struct trace_event. The trace file, the exporters and the page
 * see only blocks and that form. docs/development.md lists the steps to add a kind.
 */
#pragma once

#include "formats/model/stacks.h"

enum {
	EVENT_MAX_VARIANTS = 5,
	EVENT_MAX_VALUES = 6,
};

/* How a time line shows the events of a kind. */
enum event_shape {
	SHAPE_MILESTONE, /* a few named points, on their process's own track */
	SHAPE_SPAN,	 /* nested bars, on their thread's track */
	SHAPE_POINT,	 /* many named points, on a track of their own and in a chart */
	SHAPE_COUNT,	 /* many points whose number matters most: a counter and a chart */
};

/* What an event is called, and what it concerns. Any text may be NO_TEXT. */
struct event_label {
	text_id name, group, description;
	text_id module;	  /* the path of a file, or the name of an area */
	uint64_t address; /* within it */
	bool has_address;
	bool is_function; /* the name is a raw symbol, and without one it is MODULE+0xADDRESS */
};

struct trace_event {
	const struct event_kind *kind;
	uint64_t time_ns;     /* from the start of the run */
	uint64_t duration_ns; /* of a span */
	uint32_t thread;      /* 0 where it is unknown, or stands for the whole process */
	uint32_t depth;	      /* orders spans that begin and end together: the outermost has 0 */
	struct event_label label;
	struct trace_stack stack; /* it lasts only as long as the call of the handler */
	uint8_t variant;	  /* an index into the kind's */
	bool was_left_open;	  /* the span had no end of its own */
	uint32_t measured;	  /* a bit for each of the values */
	int64_t values[EVENT_MAX_VALUES];
};

struct stream_writer;

typedef void event_handler(void *context, const struct trace_event *event);

/* Events of one kind that are counted apart, such as minor and major faults. */
struct event_variant {
	const char *word;     /* for one of them, in CSV: "minor_fault" */
	const char *category; /* in Chrome's format: "fault" */
	const char *plural;   /* "minor faults" */
};

struct event_kind {
	const char *name;  /* in trace files, after `record -e` and after `export --table` */
	const char *title; /* in a sentence: "page faults" */
	uint32_t run_flag; /* its bit among a run's flags, or 0 if it is always recorded */
	enum event_shape shape;
	bool has_threads;
	bool has_stacks;
	bool has_own_tracks;	      /* its spans do not nest with those of other kinds */
	const char *description_name; /* its column in the kind's own table, if that has one */
	/* Both end at the first that is left out. A value's name is its key in JSON and CSV. */
	struct event_variant variants[EVENT_MAX_VARIANTS + 1];
	const char *value_names[EVENT_MAX_VALUES + 1];

	/* Whether a block from a file decodes to its end. */
	bool (*is_sound)(const struct event_block *block);
	/* Hands over the image's events: spans in any order, and all others by time. */
	void (*decode)(const struct trace_set *set, const struct trace_image *image,
		       event_handler *handler, void *context);
	/* Tells "none happened" from "not recorded". Without it, a stream's presence does. */
	bool (*is_recorded)(const struct trace_set *set, const struct trace_image *image);
	/*
	 * Only for a kind that the kernel samples, whose image is known only later: packs the
	 * events up to `clock_ns` again with `earlier`, and the rest with `later`.
	 */
	void (*split)(const struct event_block *blocks, uint64_t clock_ns,
		      struct stream_writer *earlier, struct stream_writer *later);
};
