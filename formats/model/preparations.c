#include "formats/model/preparations.h"

#include <sys/param.h>

static void put_text(struct event_block *block, text_id text)
{
	bytes_put_number(&block->bytes,
			 block_refer(block, (struct block_reference){ REFER_TO_TEXT, text, 0 }));
}

void preparations_put(struct stream_writer *writer, const struct preparation *wait)
{
	struct event_block *block = stream_writer_block(writer);

	block_put_step(block, &writer->clock_ns, wait->end_clock_ns);
	bytes_put_number(&block->bytes, wait->duration_ns);
	put_text(block, wait->name);
	put_text(block, wait->module);
}

/* `wait` holds the one before. */
static bool take_next(struct block_cursor *cursor, struct preparation *wait)
{
	bool is_first;

	if (!blocks_next(cursor, &is_first))
		return false;
	if (is_first)
		wait->end_clock_ns = 0;
	block_take_step(&cursor->bytes, &wait->end_clock_ns);
	wait->duration_ns = bytes_take_number(&cursor->bytes);
	wait->name = blocks_take_reference(cursor, REFER_TO_TEXT).number;
	wait->module = blocks_take_reference(cursor, REFER_TO_TEXT).number;
	return !cursor->bytes.failed;
}

static bool is_sound(const struct event_block *block)
{
	struct block_cursor cursor = blocks_read(block, 1);
	struct preparation wait = { 0 };

	while (take_next(&cursor, &wait))
		continue;
	return !cursor.bytes.failed;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	const struct event_block *blocks = trace_blocks(image->details, &preparation_events);
	struct block_cursor cursor = blocks_read(blocks, arrlenu(blocks));

	(void)set;
	for (struct preparation wait = { 0 }; take_next(&cursor, &wait);) {
		const uint64_t last_ns = trace_time(image->details, wait.end_clock_ns);
		const uint64_t start_ns =
			MAX(last_ns - MIN(last_ns, wait.duration_ns), image->start_ns);
		const uint64_t end_ns = MIN(last_ns, image->end_ns);

		if (start_ns < end_ns)
			handler(context,
				&(struct trace_event){
					.kind = &preparation_events,
					.time_ns = start_ns,
					.duration_ns = end_ns - start_ns,
					.label = { .name = wait.name, .module = wait.module } });
	}
}

const struct event_kind preparation_events = {
	.name = "preparations",
	.title = "waits for onset",
	.shape = SHAPE_SPAN,
	.variants = { { "preparation", "onset", "preparations" } },
	.is_sound = is_sound,
	.decode = decode,
};
