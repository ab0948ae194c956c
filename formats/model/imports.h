/* Python's imports and Node's modules: nested spans, stored as their beginnings and ends. */
#pragma once

#include "formats/model/stream_writer.h"

extern const struct event_kind import_events;

enum {
	TRACE_IMPORTS = 1 << 19 /* among a run's flags */
};

/* The variants of a decoded event, and its one value. */
enum {
	IMPORT_LOADED,
	IMPORT_FAILED,
};
enum {
	IMPORT_SELF_NS /* without the imports inside it */
};

/* The name of the span in which onset sets itself up in Node. */
#define IMPORT_OF_PROBE "[onset]"

struct import_edge {
	uint64_t clock_ns; /* see image_details.base_ns */
	uint64_t token;	   /* pairs an end with its beginning */
	bool is_end;
	bool has_failed; /* of an end */
	text_id name;	 /* these two of a beginning */
	uint32_t thread;
};

void imports_put(struct stream_writer *writer, const struct import_edge *edge);

/* An array of the image's imports by thread and start, outer ones first. */
struct trace_event *imports_of(const struct trace_image *image);
