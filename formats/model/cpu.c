#include "formats/model/cpu.h"

enum {
	IS_IN_KERNEL = 1 << 0,
	HAS_THREAD = 1 << 1, /* otherwise it is the last sample's */
	IS_LOSS = 1 << 2,
	FLAG_LIMIT = 1 << 3,
};

/* A writer's fields. */
enum {
	LAST_THREAD,
};

void cpu_put(struct stream_writer *writer, const struct cpu_sample *sample)
{
	struct event_block *block = stream_writer_block(writer);
	const bool has_thread = sample->thread != writer->fields[LAST_THREAD];

	bytes_put_number(&block->bytes, (sample->is_in_kernel ? IS_IN_KERNEL : 0) |
						(has_thread ? HAS_THREAD : 0) |
						(sample->loss_ns ? IS_LOSS : 0));
	if (has_thread)
		bytes_put_number(&block->bytes, writer->fields[LAST_THREAD] = sample->thread);
	block_put_step(block, &writer->clock_ns, sample->clock_ns);
	if (sample->loss_ns)
		bytes_put_number(&block->bytes, sample->loss_ns);
	stack_put(block, sample->stack);
}

bool cpu_next(struct cpu_reader *reader)
{
	struct byte_reader *bytes = &reader->cursor.bytes;
	struct cpu_sample *sample = &reader->sample;
	uint64_t flags;
	bool is_first;

	if (!blocks_next(&reader->cursor, &is_first))
		return false;
	if (is_first)
		*sample = (struct cpu_sample){ 0 };
	flags = bytes_take_below(bytes, FLAG_LIMIT);
	sample->is_in_kernel = flags & IS_IN_KERNEL;
	if (flags & HAS_THREAD)
		sample->thread = (uint32_t)bytes_take_below(bytes, UINT32_MAX);
	block_take_step(bytes, &sample->clock_ns);
	sample->loss_ns = flags & IS_LOSS ? bytes_take_number(bytes) : 0;
	sample->stack = stack_take(&reader->cursor, reader->frames);
	return !bytes->failed;
}

static bool is_sound(const struct event_block *block)
{
	struct cpu_reader reader = { .cursor = blocks_read(block, 1) };

	while (cpu_next(&reader))
		continue;
	return !reader.cursor.bytes.failed;
}

static uint64_t first_time(const struct event_block *block)
{
	cpu_each(reader, block, 1)
		return reader.sample.clock_ns;
	return 0;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	struct event_block *blocks =
		blocks_by_time(trace_blocks(image->details, &cpu_events), first_time);

	cpu_each(reader, blocks, arrlenu(blocks)) {
		const struct cpu_sample *sample = &reader.sample;
		struct trace_event event = { .kind = &cpu_events,
					     .time_ns =
						     trace_time(image->details, sample->clock_ns),
					     .thread = sample->thread,
					     .stack = sample->stack,
					     .variant = sample->is_in_kernel };

		if (sample->stack.depth)
			event.label = (struct event_label){
				.name = frame_function(set, reader.frames[0]),
				.module = set->areas[reader.frames[0].area].path,
				.address = reader.frames[0].address,
				.has_address = true,
				.is_function =
					set->areas[reader.frames[0].area].flags & AREA_IS_MODULE,
			};
		if (!sample->loss_ns)
			handler(context, &event);
	}
	arrfree(blocks);
}

static void split(const struct event_block *blocks, uint64_t clock_ns,
		  struct stream_writer *earlier, struct stream_writer *later)
{
	cpu_each(reader, blocks, arrlenu(blocks))
		cpu_put(reader.sample.clock_ns <= clock_ns ? earlier : later, &reader.sample);
}

const struct event_kind cpu_events = {
	.name = "cpu",
	.title = "CPU samples",
	.run_flag = TRACE_CPU,
	.shape = SHAPE_POINT,
	.has_threads = true,
	.has_stacks = true,
	.variants = { { "user_sample", "sample", "user samples" },
		      { "kernel_sample", "sample", "kernel samples" } },
	.is_sound = is_sound,
	.decode = decode,
	.split = split,
};
