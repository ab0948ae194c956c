#include "formats/model/waits.h"

#include "formats/model/thread_history.h"

#include <sys/param.h>

enum {
	NEWS_MASK = 7,
	HAS_THREAD = 1 << 3, /* otherwise it is the last event's */
	IS_POLLED = 1 << 4,
	FLAG_LIMIT = 1 << 5,
};

_Static_assert(NEWS_COUNT == NEWS_MASK + 1, "every value of the field is some news");

/* A writer's fields. */
enum {
	LAST_THREAD,
};

static bool has_facts(const struct thread_event *event)
{
	return event->news == NEWS_WAIT_SEEN || event->news == NEWS_PAGE_READ;
}

static void put_text(struct event_block *block, text_id text)
{
	bytes_put_number(&block->bytes, text != NO_TEXT);
	if (text)
		bytes_put_number(
			&block->bytes,
			block_refer(block, (struct block_reference){ REFER_TO_TEXT, text, 0 }));
}

static text_id take_text(struct block_cursor *cursor)
{
	return bytes_take_below(&cursor->bytes, 2)
		       ? blocks_take_reference(cursor, REFER_TO_TEXT).number
		       : NO_TEXT;
}

static void put_facts(struct event_block *block, const struct wait_facts *facts)
{
	bytes_put_number(&block->bytes, facts->state);
	put_text(block, facts->call);
	put_text(block, facts->subject);
	bytes_put_number(&block->bytes, facts->timeout_ns);
	bytes_put_number(&block->bytes, facts->waker);
	bytes_put_number(&block->bytes, facts->partner_count);
	for (size_t index = 0; index < facts->partner_count; index++)
		bytes_put_number(&block->bytes, facts->partners[index]);
}

static void take_facts(struct block_cursor *cursor, struct wait_facts *facts)
{
	struct byte_reader *bytes = &cursor->bytes;

	facts->state = (uint8_t)bytes_take_below(bytes, THREAD_STATE_COUNT);
	bytes->failed |= facts->state < THREAD_DISK;
	facts->call = take_text(cursor);
	facts->subject = take_text(cursor);
	facts->timeout_ns = bytes_take_number(bytes);
	facts->waker = (uint8_t)bytes_take_below(bytes, WAKER_SCOPE_COUNT);
	facts->partner_count = (uint8_t)bytes_take_below(bytes, WAIT_MAX_PARTNERS + 1);
	for (size_t index = 0; index < facts->partner_count; index++)
		facts->partners[index] = (uint32_t)bytes_take_below(bytes, UINT32_MAX);
}

void waits_put(struct stream_writer *writer, const struct thread_event *event)
{
	struct event_block *block = stream_writer_block(writer);
	const bool has_thread = event->thread != writer->fields[LAST_THREAD];

	bytes_put_number(&block->bytes, event->news | (has_thread ? HAS_THREAD : 0) |
						(event->is_polled ? IS_POLLED : 0));
	if (has_thread)
		bytes_put_number(&block->bytes, writer->fields[LAST_THREAD] = event->thread);
	block_put_step(block, &writer->clock_ns, event->clock_ns);
	if (event->is_polled)
		bytes_put_number(&block->bytes, event->lead_ns);
	if (event->news == NEWS_BORN)
		bytes_put_number(&block->bytes, event->creator);
	if (has_facts(event)) {
		put_facts(block, &event->facts);
		stack_put(block, event->stack);
	}
}

bool waits_next(struct wait_reader *reader)
{
	struct byte_reader *bytes = &reader->cursor.bytes;
	struct thread_event *event = &reader->event;
	uint64_t flags;
	bool is_first;

	if (!blocks_next(&reader->cursor, &is_first))
		return false;
	if (is_first)
		*event = (struct thread_event){ 0 };
	flags = bytes_take_below(bytes, FLAG_LIMIT);
	event->news = flags & NEWS_MASK;
	event->is_polled = flags & IS_POLLED;
	if (flags & HAS_THREAD)
		event->thread = (uint32_t)bytes_take_below(bytes, UINT32_MAX);
	block_take_step(bytes, &event->clock_ns);
	event->lead_ns = event->is_polled ? bytes_take_number(bytes) : 0;
	bytes->failed |= event->lead_ns > event->clock_ns;
	if (event->news == NEWS_BORN)
		event->creator = (uint32_t)bytes_take_below(bytes, UINT32_MAX);
	if (has_facts(event)) {
		take_facts(&reader->cursor, &event->facts);
		event->stack = stack_take(&reader->cursor, reader->frames);
	}
	return !bytes->failed;
}

static bool is_sound(const struct event_block *block)
{
	struct wait_reader reader = { .cursor = blocks_read(block, 1) };

	while (waits_next(&reader))
		continue;
	return !reader.cursor.bytes.failed;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	struct process_history history = { 0 };

	(void)set;
	history_add_image(&history, image);
	history_finish(&history, image->end_ns);
	array_each(thread, history.threads) {
		array_each(span, thread->spans) {
			const struct seen_wait *wait = span_wait(&history, span);
			const uint64_t start_ns = MAX(span->start_ns, image->start_ns);
			struct trace_event event = { .kind = &wait_events,
						     .time_ns = start_ns,
						     .duration_ns = span->end_ns - start_ns,
						     .thread = thread->id,
						     .variant = span->state };

			if (wait) {
				event.stack = wait_stack(&history, wait);
				event.label = (struct event_label){
					.name = wait->facts.call,
					.description = wait->facts.subject,
				};
			}
			if (span->end_ns > start_ns)
				handler(context, &event);
		}
	}
	history_free(&history);
}

static void split(const struct event_block *blocks, uint64_t clock_ns,
		  struct stream_writer *earlier, struct stream_writer *later)
{
	waits_each(reader, blocks, arrlenu(blocks))
		waits_put(reader.event.clock_ns - reader.event.lead_ns <= clock_ns ? earlier
										   : later,
			  &reader.event);
}

const struct event_kind wait_events = {
	.name = "waits",
	.title = "thread states",
	.run_flag = TRACE_WAITS,
	.shape = SHAPE_SPAN,
	.has_threads = true,
	.has_stacks = true,
	.has_own_tracks = true,
	.description_name = "subject",
	.variants = { [THREAD_RUNNING] = { "running", "state", "running" },
		      [THREAD_RUNNABLE] = { "runnable", "state", "waits for a processor" },
		      [THREAD_DISK] = { "disk", "state", "waits for the disk" },
		      [THREAD_SLEEPING] = { "sleeping", "state", "sleeps" },
		      [THREAD_BLOCKED] = { "blocked", "state", "other waits" } },
	.is_sound = is_sound,
	.decode = decode,
	.split = split,
};
