#include "formats/model/not_reset.h"

static void put_text(struct event_block *block, text_id text)
{
	bytes_put_number(&block->bytes,
			 block_refer(block, (struct block_reference){ REFER_TO_TEXT, text, 0 }));
}

void not_reset_put(struct stream_writer *writer, const struct event_label *function,
		   uint64_t clock_ns)
{
	struct event_block *block = stream_writer_block(writer);

	block_put_step(block, &writer->clock_ns, clock_ns);
	put_text(block, function->name);
	put_text(block, function->module);
	bytes_put_number(&block->bytes, function->address);
}

/* `clock_ns` holds the time of the one before. */
static bool take_next(struct block_cursor *cursor, struct event_label *function, uint64_t *clock_ns)
{
	bool is_first;

	if (!blocks_next(cursor, &is_first))
		return false;
	if (is_first)
		*clock_ns = 0;
	block_take_step(&cursor->bytes, clock_ns);
	function->name = blocks_take_reference(cursor, REFER_TO_TEXT).number;
	function->module = blocks_take_reference(cursor, REFER_TO_TEXT).number;
	function->address = bytes_take_number(&cursor->bytes);
	cursor->bytes.failed |= function->module == NO_TEXT;
	return !cursor->bytes.failed;
}

static bool is_sound(const struct event_block *block)
{
	struct block_cursor cursor = blocks_read(block, 1);
	struct event_label function;

	for (uint64_t clock_ns = 0; take_next(&cursor, &function, &clock_ns);)
		continue;
	return !cursor.bytes.failed;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	const struct event_block *blocks = trace_blocks(image->details, &not_reset_events);
	struct block_cursor cursor = blocks_read(blocks, arrlenu(blocks));
	struct trace_event event = { .kind = &not_reset_events,
				     .label = { .has_address = true, .is_function = true } };

	(void)set;
	for (uint64_t clock_ns = 0; take_next(&cursor, &event.label, &clock_ns);) {
		event.time_ns = trace_time(image->details, clock_ns);
		handler(context, &event);
	}
}

const struct event_kind not_reset_events = {
	.name = "not_reset",
	.title = "functions that were not reset",
	.shape = SHAPE_POINT,
	.variants = { { "not_reset", "not_reset", "functions not reset" } },
	.is_sound = is_sound,
	.decode = decode,
};
