/* The stages in which the loader brings each module in, up to the end of its constructors. */
#pragma once

#include "formats/model/stacks.h"
#include "formats/model/stream_writer.h"

extern const struct event_kind loading_events;

/* These numbers are stored in trace files, and are the variants of a decoded event. */
enum stage_work {
	STAGE_SEARCH,
	STAGE_MAPPING,
	STAGE_RELOCATION, /* with its symbol lookups */
	STAGE_CONSTRUCTORS,
	STAGE_WORK_COUNT,
};

struct loading_stage {
	enum stage_work work;
	uint32_t thread;
	uint64_t start_ns, end_ns; /* see image_details.base_ns */
	text_id library;	   /* or the program */
	/* It took an unknown part of that time, and the others with the same times the rest. */
	bool is_shared;
	/* Of failed tries, relocations or constructors. */
	uint32_t count;
	/* Of those tries, the ones in LD_LIBRARY_PATH; of those relocations, the symbol lookups. */
	uint32_t subcount;
	bool has_function; /* it is one constructor, and a long one */
	struct trace_frame function;
};

void loading_put(struct stream_writer *writer, const struct loading_stage *stage);

/* An array by thread and start, outer ones first. Its times are the run's, within the image. */
struct loading_stage *loading_stages_of(const struct trace_image *image);
