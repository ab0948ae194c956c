/* System calls: spans with their paths and errors, stored in the order of their returns. */
#pragma once

#include "formats/model/stacks.h"
#include "formats/model/stream_writer.h"

extern const struct event_kind system_call_events;

enum {
	TRACE_SYSTEM_CALLS = 1 << 18 /* among a run's flags */
};

/* The codes of the notes that say that an image's calls are incomplete. */
#define INLINE_SYSTEM_CALLS_CODE "syscalls_inline"
#define SYSTEM_CALLS_UNSEEN_CODE "syscalls_unseen"

/* These numbers are stored in trace files, and are the variants of a decoded event. */
enum call_outcome {
	CALL_SUCCEEDED,
	CALL_FAILED,
	CALL_UNRETURNED, /* as an exec that worked, or one whose return could not be seen */
	CALL_OUTCOME_COUNT,
};

struct traced_call {
	uint64_t start_ns; /* see image_details.base_ns */
	uint64_t duration_ns;
	uint32_t thread;
	text_id name, path;
	uint16_t error;	 /* the errno of one that failed */
	uint8_t outcome; /* enum call_outcome */
	struct trace_stack stack;
};

void system_calls_put(struct stream_writer *writer, const struct traced_call *call);

struct system_call_reader {
	struct block_cursor cursor;
	struct traced_call call;
	struct trace_frame frames[STACK_MAX_FRAMES];
};

/* Moves `reader->call` to the next one. False at the end, or if `cursor.bytes.failed`. */
bool system_calls_next(struct system_call_reader *reader);
struct block_cursor system_calls_read(const struct trace_image *image);
/* Loops over an image's calls, which are `reader.call`. */
#define system_calls_each(reader, image)                                                           \
	for (struct system_call_reader reader = { .cursor = system_calls_read(image) };            \
	     system_calls_next(&(reader));)

/* Whether it looked for a file that is not there. */
bool system_call_found_nothing(const struct traced_call *call);
