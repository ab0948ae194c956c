/* An image's first calls, packed to about three bytes each. Memory and the file share this form. */
#pragma once

#include "formats/base/bytes.h"

struct trace_set;
struct trace_image;

extern const struct event_kind call_events;

/* Whether they were recorded, even if there were none. */
bool image_has_calls(const struct trace_set *set, const struct trace_image *image);

#define MAIN_THREAD 0
#define UNKNOWN_THREAD UINT32_MAX

struct trace_call {
	uint32_t function;
	uint32_t thread;  /* one of those two, or its id. Only in a run with TRACE_CALL_THREADS */
	uint64_t time_ns; /* from the start of the run */
};

/* The id of the thread that made the call, or 0 if that is unknown. */
uint32_t call_tid(const struct trace_set *set, const struct trace_image *image,
		  const struct trace_call *call);
/* Whether any of its calls is known to come from another thread than the main one. */
bool image_has_thread_calls(const struct trace_image *image);

/*
 * `size` bytes of functions and times are followed by `turns_size` bytes of turns: the stretches of
 * calls that one thread made. If the main thread made all the calls, there are no turns.
 */
struct packed_calls {
	uint8_t *bytes;
	uint32_t size, turns_size;
	uint32_t count;
};

/* What a trace file calls the turns. It only names them: they are no stream of the model. */
extern const struct event_kind call_thread_events;

/* Returns how many calls the turns are of, or UINT64_MAX if they are malformed. */
uint64_t turns_count_calls(struct byte_reader turns);

/* `calls` must be in time order, below 2^63 ns. The caller frees the result's bytes. */
struct packed_calls calls_pack(const struct trace_call *calls, size_t count);

struct call_reader {
	struct byte_reader bytes, turns;
	uint32_t remaining;
	uint32_t after_turn;   /* how many calls remain when the present turn is over */
	uint32_t other_thread; /* of the last turn that was not the main thread's */
	struct trace_call call;
};

struct call_reader calls_read(const struct packed_calls *calls);
/* For turns that lie apart from their calls. They must be of just that many calls. */
void calls_read_turns(struct call_reader *reader, const uint8_t *turns, size_t size);
/* Moves `reader->call` to the next call. False at the end, or if `reader->bytes.failed`. */
bool calls_next(struct call_reader *reader);
