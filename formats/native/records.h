/* Reads the records in the chunks of a native trace file. reader.c finds the chunks. */
#pragma once

#include "formats/native/reader.h"

/* What is known of one writer's sequence of chunks. The arrays map its numbers to the set's. */
struct native_sequence {
	uint64_t key;
	uint64_t position; /* of its next chunk */
	text_id *texts;
	uint32_t *modules;
	uint32_t *functions;
	uint32_t *areas;
	uint32_t *labels;
	uint32_t *runs;
	uint32_t *images;
	struct event_stream *kinds; /* without blocks */
	struct {
		uint64_t key;
		struct image_details *value;
	} * unowned;		       /* a map of the blocks whose image is still to come */
	struct trace_image next_image; /* the details, marks and calls that came ahead of it */
	uint8_t *next_turns;	       /* an array: the threads of those calls */
	uint64_t key_seed;
	struct trace_totals totals;
	bool ended;
};

struct native_reader {
	struct trace_set *set;
	enum read_detail detail;
	struct native_sequence *sequences; /* a map */
	struct native_sequence *sequence;  /* of the chunk in `bytes` */
	struct byte_reader bytes;
	struct trace_call *calls;
	bool has_met_version_3;
};

/* Reads all of `reader->bytes`. Returns what is wrong with them, or NULL. */
const char *native_read_records(struct native_reader *reader);
/* Frees all but its list of images. */
void native_sequence_forget(struct native_sequence *sequence);
