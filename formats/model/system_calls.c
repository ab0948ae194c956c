#include "formats/model/system_calls.h"

#include <errno.h>
#include <sys/param.h>

enum {
	OUTCOME_MASK = 3,
	HAS_THREAD = 1 << 2, /* otherwise it is the last call's */
	HAS_PATH = 1 << 3,
	HAS_STACK = 1 << 4,
	FLAG_LIMIT = 1 << 5,
};

/* A writer's field, and a decoded event's value. */
enum {
	LAST_THREAD
};
enum {
	VALUE_ERRNO
};

static void put_text(struct event_block *block, text_id text)
{
	bytes_put_number(&block->bytes,
			 block_refer(block, (struct block_reference){ REFER_TO_TEXT, text, 0 }));
}

void system_calls_put(struct stream_writer *writer, const struct traced_call *call)
{
	struct event_block *block = stream_writer_block(writer);
	const bool has_thread = call->thread != writer->fields[LAST_THREAD];

	bytes_put_number(&block->bytes, call->outcome | (has_thread ? HAS_THREAD : 0) |
						(call->path ? HAS_PATH : 0) |
						(call->stack.depth ? HAS_STACK : 0));
	if (has_thread)
		bytes_put_number(&block->bytes, writer->fields[LAST_THREAD] = call->thread);
	block_put_step(block, &writer->clock_ns, call->start_ns);
	bytes_put_number(&block->bytes, call->duration_ns);
	put_text(block, call->name);
	if (call->path)
		put_text(block, call->path);
	if (call->outcome == CALL_FAILED)
		bytes_put_number(&block->bytes, call->error);
	if (call->stack.depth)
		stack_put(block, call->stack);
}

bool system_calls_next(struct system_call_reader *reader)
{
	struct block_cursor *cursor = &reader->cursor;
	struct byte_reader *bytes = &cursor->bytes;
	struct traced_call *call = &reader->call;
	uint64_t flags;
	bool is_first;

	if (!blocks_next(cursor, &is_first))
		return false;
	if (is_first)
		*call = (struct traced_call){ 0 };
	flags = bytes_take_below(bytes, FLAG_LIMIT);
	call->outcome = flags & OUTCOME_MASK;
	bytes->failed |= call->outcome >= CALL_OUTCOME_COUNT;
	if (flags & HAS_THREAD)
		call->thread = (uint32_t)bytes_take_below(bytes, UINT32_MAX);
	block_take_step(bytes, &call->start_ns);
	call->duration_ns = bytes_take_below(bytes, INT64_MAX);
	call->name = blocks_take_reference(cursor, REFER_TO_TEXT).number;
	call->path =
		flags & HAS_PATH ? blocks_take_reference(cursor, REFER_TO_TEXT).number : NO_TEXT;
	call->error =
		call->outcome == CALL_FAILED ? (uint16_t)bytes_take_below(bytes, UINT16_MAX) : 0;
	call->stack =
		flags & HAS_STACK ? stack_take(cursor, reader->frames) : (struct trace_stack){ 0 };
	return !bytes->failed;
}

struct block_cursor system_calls_read(const struct trace_image *image)
{
	const struct event_block *blocks = trace_blocks(image->details, &system_call_events);

	return blocks_read(blocks, arrlenu(blocks));
}

bool system_call_found_nothing(const struct traced_call *call)
{
	return call->path && (call->error == ENOENT || call->error == ENOTDIR);
}

static bool is_sound(const struct event_block *block)
{
	struct system_call_reader reader = { .cursor = blocks_read(block, 1) };

	while (system_calls_next(&reader))
		continue;
	return !reader.cursor.bytes.failed;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	(void)set;
	system_calls_each(reader, image)
	{
		const struct traced_call *call = &reader.call;
		const uint64_t time_ns =
			MIN(trace_time(image->details, call->start_ns), image->end_ns);

		handler(context,
			&(struct trace_event){
				.kind = &system_call_events,
				.time_ns = time_ns,
				.duration_ns = MIN(call->duration_ns, image->end_ns - time_ns),
				.thread = call->thread,
				.label = { .name = call->name, .description = call->path },
				.stack = call->stack,
				.variant = call->outcome,
				.was_left_open = call->outcome == CALL_UNRETURNED,
				.measured = call->outcome == CALL_FAILED ? 1 << VALUE_ERRNO : 0,
				.values[VALUE_ERRNO] = call->error });
	}
}

const struct event_kind system_call_events = {
	.name = "syscalls",
	.title = "system calls",
	.run_flag = TRACE_SYSTEM_CALLS,
	.shape = SHAPE_SPAN,
	.has_threads = true,
	.has_stacks = true,
	.has_own_tracks = true,
	.description_name = "path",
	.variants = { [CALL_SUCCEEDED] = { "syscall", "syscall", "system calls" },
		      [CALL_FAILED] = { "failed_syscall", "syscall", "failed system calls" },
		      [CALL_UNRETURNED] = { "unreturned_syscall", "syscall",
					    "system calls whose return was not seen" } },
	.value_names = { [VALUE_ERRNO] = "errno" },
	.is_sound = is_sound,
	.decode = decode,
};
