#include "formats/model/loading.h"

#include <sys/param.h>

enum {
	WORK_MASK = 3,
	IS_SHARED = 1 << 2,
	HAS_FUNCTION = 1 << 3,
	FLAG_LIMIT = 1 << 4,
};

/* A writer's field, and a decoded event's values. */
enum {
	LAST_THREAD
};
enum {
	VALUE_TRIES,
	VALUE_RELOCATIONS,
	VALUE_LOOKUPS,
	VALUE_CONSTRUCTORS,
};

void loading_put(struct stream_writer *writer, const struct loading_stage *stage)
{
	struct event_block *block = stream_writer_block(writer);
	const struct block_reference library = { REFER_TO_TEXT, stage->library, 0 };

	bytes_put_number(&block->bytes, stage->work | (stage->is_shared ? IS_SHARED : 0) |
						(stage->has_function ? HAS_FUNCTION : 0));
	block_put_step(block, &writer->fields[LAST_THREAD], stage->thread);
	block_put_step(block, &writer->clock_ns, stage->start_ns);
	bytes_put_number(&block->bytes, stage->end_ns - MIN(stage->start_ns, stage->end_ns));
	bytes_put_number(&block->bytes, block_refer(block, library));
	bytes_put_number(&block->bytes, stage->count);
	bytes_put_number(&block->bytes, stage->subcount);
	if (stage->has_function)
		stack_put(block, (struct trace_stack){ &stage->function, 1, 0 });
}

/* `stage` holds the one before. */
static bool take_next(struct block_cursor *cursor, struct loading_stage *stage)
{
	struct byte_reader *bytes = &cursor->bytes;
	struct trace_frame frames[STACK_MAX_FRAMES];
	uint64_t flags, thread;
	bool is_first;

	if (!blocks_next(cursor, &is_first))
		return false;
	if (is_first)
		*stage = (struct loading_stage){ 0 };
	flags = bytes_take_below(bytes, FLAG_LIMIT);
	stage->work = flags & WORK_MASK;
	stage->is_shared = flags & IS_SHARED;
	thread = stage->thread;
	block_take_step(bytes, &thread);
	stage->thread = (uint32_t)thread;
	block_take_step(bytes, &stage->start_ns);
	stage->end_ns = saturating_add(stage->start_ns, bytes_take_number(bytes));
	stage->library = blocks_take_reference(cursor, REFER_TO_TEXT).number;
	stage->count = (uint32_t)bytes_take_below(bytes, UINT32_MAX + UINT64_C(1));
	stage->subcount = (uint32_t)bytes_take_below(bytes, stage->count + UINT64_C(1));
	stage->has_function = flags & HAS_FUNCTION && stack_take(cursor, frames).depth;
	if (stage->has_function)
		stage->function = frames[0];
	return !bytes->failed;
}

static bool is_sound(const struct event_block *block)
{
	struct block_cursor cursor = blocks_read(block, 1);

	for (struct loading_stage stage = { 0 }; take_next(&cursor, &stage);)
		continue;
	return !cursor.bytes.failed;
}

static int outer_first(const void *left, const void *right)
{
	const struct loading_stage *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->start_ns, b->start_ns) ?:
	       COMPARE(b->end_ns, a->end_ns) ?: COMPARE(a->work, b->work) ?: COMPARE(a->library, b->library);
}

static uint64_t time_in(const struct trace_image *image, uint64_t clock_ns)
{
	return MIN(MAX(trace_time(image->details, clock_ns), image->start_ns), image->end_ns);
}

struct loading_stage *loading_stages_of(const struct trace_image *image)
{
	const struct event_block *blocks = trace_blocks(image->details, &loading_events);
	struct block_cursor cursor = blocks_read(blocks, arrlenu(blocks));
	struct loading_stage *stages = NULL;

	for (struct loading_stage stage = { 0 }; take_next(&cursor, &stage);)
		arrput(stages, stage);
	array_each(stage, stages) {
		stage->start_ns = time_in(image, stage->start_ns);
		stage->end_ns = time_in(image, stage->end_ns);
	}
	array_sort(stages, outer_first);
	return stages;
}

static struct trace_event event_of(const struct trace_set *set, const struct loading_stage *stage)
{
	static const uint32_t measured[STAGE_WORK_COUNT] = {
		[STAGE_SEARCH] = 1 << VALUE_TRIES,
		[STAGE_RELOCATION] = 1 << VALUE_RELOCATIONS | 1 << VALUE_LOOKUPS,
		[STAGE_CONSTRUCTORS] = 1 << VALUE_CONSTRUCTORS,
	};
	const text_id function =
		stage->has_function ? frame_function(set, stage->function) : NO_TEXT;

	return (struct trace_event){
		.kind = &loading_events,
		.time_ns = stage->start_ns,
		.duration_ns = stage->end_ns - stage->start_ns,
		.thread = stage->thread,
		.label = { .name = function ?: stage->library,
			   .module = stage->library,
			   .address = stage->has_function ? stage->function.address : 0,
			   .has_address = stage->has_function,
			   .is_function = function },
		.variant = (uint8_t)stage->work,
		.measured = measured[stage->work],
		.values = { stage->count, stage->count, stage->subcount, stage->count },
	};
}

/* A stage that shares its time has no place of its own on a time line. */
static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	struct loading_stage *stages = loading_stages_of(image);

	array_each(stage, stages) {
		const struct trace_event event = event_of(set, stage);

		if (!stage->is_shared)
			handler(context, &event);
	}
	arrfree(stages);
}

const struct event_kind loading_events = {
	.name = "loading",
	.title = "loading",
	.shape = SHAPE_SPAN,
	.has_threads = true,
	.has_own_tracks = true,
	.variants = { [STAGE_SEARCH] = { "search", "search", "searches" },
		      [STAGE_MAPPING] = { "mapping", "mapping", "mappings" },
		      [STAGE_RELOCATION] = { "relocation", "relocation", "relocations" },
		      [STAGE_CONSTRUCTORS] = { "constructor", "constructor", "constructors" } },
	.value_names = { [VALUE_TRIES] = "failed_tries",
			 [VALUE_RELOCATIONS] = "relocations",
			 [VALUE_LOOKUPS] = "lookups",
			 [VALUE_CONSTRUCTORS] = "constructors" },
	.is_sound = is_sound,
	.decode = decode,
};
