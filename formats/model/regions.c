#include "formats/model/regions.h"
#include "formats/model/region_replay.h"

enum {
	IS_END = 1 << 0,
	HAS_LABEL = 1 << 1,
	IS_ACTIVITY = 1 << 2,
	HAS_THREAD = 1 << 3, /* otherwise it is the last one given */
	COUNTERS_SHIFT = 4,
};

/* A writer's fields. */
enum {
	LAST_TOKEN,
	LAST_THREAD,
};

void regions_put(struct stream_writer *writer, const struct region_event *event)
{
	struct event_block *block = stream_writer_block(writer);
	uint64_t *last = writer->fields;
	const bool has_thread = !event->is_end && event->thread != last[LAST_THREAD];

	bytes_put_number(&block->bytes, (event->is_end ? IS_END : 0) |
						(event->has_label ? HAS_LABEL : 0) |
						(event->is_activity ? IS_ACTIVITY : 0) |
						(has_thread ? HAS_THREAD : 0) |
						event->counters.measured << COUNTERS_SHIFT);
	block_put_step(block, &writer->clock_ns, event->clock_ns);
	block_put_step(block, &last[LAST_TOKEN], event->token);
	if (event->has_label)
		bytes_put_number(&block->bytes,
				 block_refer(block, (struct block_reference){ REFER_TO_LABEL,
									      event->label, 0 }));
	if (has_thread)
		bytes_put_number(&block->bytes, last[LAST_THREAD] = event->thread);
	for (uint32_t left = event->counters.measured; left; left &= left - 1)
		block_put_step(block, &(uint64_t){ 0 },
			       event->counters.values[__builtin_ctz(left)]);
}

struct region_reader regions_read(const struct event_block *blocks, size_t count)
{
	return (struct region_reader){ .cursor = blocks_read(blocks, count) };
}

bool regions_next(struct region_reader *reader)
{
	struct byte_reader *bytes = &reader->cursor.bytes;
	struct region_event *event = &reader->event;
	uint64_t flags;
	bool is_first;

	if (!blocks_next(&reader->cursor, &is_first))
		return false;
	if (is_first)
		*event = (struct region_event){ 0 };
	flags = bytes_take_below(bytes, 1 << (COUNTERS_SHIFT + COUNTER_COUNT));
	event->is_end = flags & IS_END;
	event->has_label = flags & HAS_LABEL;
	event->is_activity = flags & IS_ACTIVITY;
	bytes->failed |= !event->is_end && !event->has_label;
	block_take_step(bytes, &event->clock_ns);
	block_take_step(bytes, &event->token);
	if (event->has_label)
		event->label = blocks_take_reference(&reader->cursor, REFER_TO_LABEL).number;
	if (flags & HAS_THREAD)
		event->thread = (uint32_t)bytes_take_below(bytes, UINT32_MAX);
	event->counters = (struct region_counters){ .measured = (uint32_t)flags >> COUNTERS_SHIFT };
	for (uint32_t left = event->counters.measured; left; left &= left - 1)
		block_take_step(bytes, &event->counters.values[__builtin_ctz(left)]);
	return !bytes->failed;
}

static bool is_sound(const struct event_block *block)
{
	struct region_reader reader = regions_read(block, 1);

	while (regions_next(&reader))
		continue;
	return !reader.cursor.bytes.failed;
}

struct decoder {
	const struct trace_set *set;
	event_handler *handler;
	void *context;
};

static void hand_over(void *context, const struct region_span *span)
{
	const struct decoder *decoder = context;
	const struct trace_label *label = &decoder->set->labels[span->label];
	struct trace_event event = {
		.kind = &region_events,
		.variant = span->is_activity,
		.time_ns = span->start_ns,
		.duration_ns = span->end_ns - span->start_ns,
		.thread = span->thread,
		.depth = span->depth,
		.label = { .name = label->name,
			   .group = label->group,
			   .description = label->description },
		.was_left_open = span->was_left_open,
		.measured = span->counters.measured,
	};

	_Static_assert(sizeof(span->counters.values) <= sizeof(event.values),
		       "a value for each counter");
	memcpy(event.values, span->counters.values, sizeof(span->counters.values));
	decoder->handler(decoder->context, &event);
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	regions_replay(image, NULL, hand_over, &(struct decoder){ set, handler, context });
}

const struct event_kind region_events = {
	.name = "regions",
	.title = "regions",
	.shape = SHAPE_SPAN,
	.has_threads = true,
	.variants = { { "region", "region", "regions" }, { "activity", "activity", "activities" } },
	.value_names = { [COUNTER_USER_NS] = "user_ns",
			 [COUNTER_SYSTEM_NS] = "sys_ns",
			 [COUNTER_MINOR_FAULTS] = "minor_faults",
			 [COUNTER_MAJOR_FAULTS] = "major_faults",
			 [COUNTER_MEMORY] = "mem_bytes",
			 [COUNTER_INSTRUCTIONS] = "instructions" },
	.is_sound = is_sound,
	.decode = decode,
};
