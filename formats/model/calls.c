#include "formats/model/calls.h"
#include "formats/model/event_kind.h"

/* With its sign in the lowest bit. */
static void put_distance(uint8_t **bytes, uint32_t distance)
{
	bytes_put_number(bytes, distance << 1 ^ -(distance >> 31));
}

static inline uint32_t take_distance(struct byte_reader *bytes)
{
	const uint32_t number = (uint32_t)bytes_take_below(bytes, UINT64_C(1) << 32);

	return number >> 1 ^ -(number & 1);
}

/*
 * Functions are numbered as they are first seen, so in most traces the next one is the last one
 * plus one. Only a call that differs from that guess stores its distance from it.
 */
#define BEFORE_FIRST ((struct trace_call){ .function = UINT32_MAX })

/* A thread is stored as its distance from the last other one, since their ids lie close. */
static void put_turns(uint8_t **bytes, const struct trace_call *calls, size_t count)
{
	uint32_t other_thread = 0;

	for (size_t first = 0, end = 0; first < count; first = end) {
		const uint32_t thread = calls[first].thread;

		while (end < count && calls[end].thread == thread)
			end++;
		bytes_put_number(bytes, (end - first - 1) << 1 | (thread != MAIN_THREAD));
		if (thread != MAIN_THREAD) {
			put_distance(bytes, thread - other_thread);
			other_thread = thread;
		}
	}
}

/* Returns its number of calls. */
static uint32_t take_turn(struct call_reader *reader)
{
	const uint64_t head = bytes_take_below(&reader->turns, (uint64_t)UINT32_MAX << 1);

	if (head & 1)
		reader->other_thread += take_distance(&reader->turns);
	reader->call.thread = head & 1 ? reader->other_thread : MAIN_THREAD;
	return (uint32_t)(head >> 1) + 1;
}

uint64_t turns_count_calls(struct byte_reader turns)
{
	struct call_reader reader = { .turns = turns };
	uint64_t count = 0;

	while (reader.turns.remaining && !reader.turns.failed)
		count += take_turn(&reader);
	return reader.turns.failed ? UINT64_MAX : count;
}

struct packed_calls calls_pack(const struct trace_call *calls, size_t count)
{
	struct packed_calls packed = { .count = (uint32_t)count };
	struct trace_call previous = BEFORE_FIRST;
	uint8_t *bytes = NULL;
	uint32_t any_thread = MAIN_THREAD;

	if (!count)
		return packed;
	arrsetcap(bytes, count * 4);
	for (size_t index = 0; index < count; previous = calls[index++]) {
		uint32_t distance = calls[index].function - (previous.function + 1);

		bytes_put_number(&bytes,
				 (calls[index].time_ns - previous.time_ns) << 1 | (distance != 0));
		if (distance)
			put_distance(&bytes, distance);
		any_thread |= calls[index].thread;
	}
	packed.size = (uint32_t)arrlenu(bytes);
	if (any_thread != MAIN_THREAD)
		put_turns(&bytes, calls, count);
	packed.turns_size = (uint32_t)arrlenu(bytes) - packed.size;
	packed.bytes = (uint8_t *)memory_copy(bytes, arrlenu(bytes));
	arrfree(bytes);
	return packed;
}

struct call_reader calls_read(const struct packed_calls *calls)
{
	struct call_reader reader = { .bytes = { .next = calls->bytes, .remaining = calls->size },
				      .remaining = calls->count,
				      .call = BEFORE_FIRST };

	if (calls->turns_size)
		calls_read_turns(&reader, calls->bytes + calls->size, calls->turns_size);
	return reader;
}

void calls_read_turns(struct call_reader *reader, const uint8_t *turns, size_t size)
{
	reader->turns = (struct byte_reader){ .next = turns, .remaining = size };
	reader->after_turn = reader->remaining;
}

bool calls_next(struct call_reader *reader)
{
	struct trace_call *call = &reader->call;
	uint64_t step;

	if (reader->remaining == reader->after_turn) {
		if (!reader->remaining)
			return false;
		reader->after_turn -= take_turn(reader);
	}
	reader->remaining--;
	step = bytes_take_number(&reader->bytes);
	call->function += 1 + (step & 1 ? take_distance(&reader->bytes) : 0);
	call->time_ns += step >> 1;
	reader->bytes.failed |= call->time_ns > INT64_MAX;
	return !reader->bytes.failed;
}

uint32_t call_tid(const struct trace_set *set, const struct trace_image *image,
		  const struct trace_call *call)
{
	if (!(set->runs[image->run].flags & TRACE_CALL_THREADS) || call->thread == UNKNOWN_THREAD)
		return 0;
	return call->thread == MAIN_THREAD ? image->pid : call->thread;
}

bool image_has_thread_calls(const struct trace_image *image)
{
	for (struct call_reader reader = calls_read(&image->calls); reader.turns.remaining;) {
		take_turn(&reader);
		if (reader.call.thread != MAIN_THREAD && reader.call.thread != UNKNOWN_THREAD)
			return true;
	}
	return false;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	struct trace_event event = { .kind = &call_events,
				     .label = { .has_address = image->origin != ORIGIN_IMPORTED,
						.is_function = true } };

	for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);) {
		const struct trace_function *function = &set->functions[reader.call.function];

		event.time_ns = reader.call.time_ns;
		event.thread = call_tid(set, image, &reader.call);
		event.label.name = function->name;
		event.label.module = set->modules[function->module].path;
		event.label.address = function->address;
		handler(context, &event);
	}
}

bool image_has_calls(const struct trace_set *set, const struct trace_image *image)
{
	return set->runs[image->run].flags & TRACE_CALLS && !image->unprobed_reason;
}

const struct event_kind call_events = {
	.name = "calls",
	.title = "first calls",
	.run_flag = TRACE_CALLS,
	.shape = SHAPE_POINT,
	.has_threads = true,
	.variants = { { "call", "call", "first calls" } },
	.decode = decode,
	.is_recorded = image_has_calls,
};

const struct event_kind call_thread_events = { .name = "call_threads" };
