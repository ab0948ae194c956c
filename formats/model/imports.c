#include "formats/model/imports.h"

#include "formats/model/open_tokens.h"

#include <sys/param.h>

enum edge_type {
	EDGE_BEGINNING,
	EDGE_END,
	EDGE_FAILURE,
	EDGE_TYPE_COUNT,
};

/* A writer's fields. */
enum {
	LAST_TOKEN,
	LAST_THREAD,
};

void imports_put(struct stream_writer *writer, const struct import_edge *edge)
{
	struct event_block *block = stream_writer_block(writer);

	bytes_put_number(&block->bytes, !edge->is_end	   ? EDGE_BEGINNING
					: edge->has_failed ? EDGE_FAILURE
							   : EDGE_END);
	block_put_step(block, &writer->clock_ns, edge->clock_ns);
	block_put_step(block, &writer->fields[LAST_TOKEN], edge->token);
	if (edge->is_end)
		return;
	block_put_step(block, &writer->fields[LAST_THREAD], edge->thread);
	bytes_put_number(&block->bytes,
			 block_refer(block, (struct block_reference){ .table = REFER_TO_TEXT,
								      .number = edge->name }));
}

struct edge_reader {
	struct block_cursor cursor;
	struct import_edge edge;
	uint64_t thread;
};

static bool next_edge(struct edge_reader *reader)
{
	struct byte_reader *bytes = &reader->cursor.bytes;
	struct import_edge *edge = &reader->edge;
	enum edge_type type;
	bool is_first;

	if (!blocks_next(&reader->cursor, &is_first))
		return false;
	if (is_first)
		*reader = (struct edge_reader){ .cursor = reader->cursor };
	type = bytes_take_below(bytes, EDGE_TYPE_COUNT);
	edge->is_end = type != EDGE_BEGINNING;
	edge->has_failed = type == EDGE_FAILURE;
	block_take_step(bytes, &edge->clock_ns);
	block_take_step(bytes, &edge->token);
	if (!edge->is_end) {
		block_take_step(bytes, &reader->thread);
		edge->thread = (uint32_t)reader->thread;
		edge->name = blocks_take_reference(&reader->cursor, REFER_TO_TEXT).number;
	}
	return !bytes->failed;
}

static bool is_sound(const struct event_block *block)
{
	struct edge_reader reader = { .cursor = blocks_read(block, 1) };

	while (next_edge(&reader))
		continue;
	return !reader.cursor.bytes.failed;
}

/* An end without a beginning is dropped: a fork's child has those of its parent's imports. */
static struct trace_event *pair_edges(const struct trace_image *image)
{
	const struct event_block *blocks = trace_blocks(image->details, &import_events);
	struct edge_reader reader = { .cursor = blocks_read(blocks, arrlenu(blocks)) };
	const struct import_edge *edge = &reader.edge;
	struct trace_event *spans = NULL;
	struct open_tokens open = { 0 };

	while (blocks && next_edge(&reader)) {
		const uint64_t time_ns =
			MIN(trace_time(image->details, edge->clock_ns), image->end_ns);
		uint64_t index;

		if (!edge->is_end) {
			open_tokens_add(&open, edge->token, arrlenu(spans));
			arrput(spans, ((struct trace_event){ .kind = &import_events,
							     .time_ns = time_ns,
							     .duration_ns = image->end_ns - time_ns,
							     .thread = edge->thread,
							     .label.name = edge->name,
							     .was_left_open = true,
							     .measured = 1 << IMPORT_SELF_NS }));
		} else if (spans && open_tokens_take(&open, edge->token, &index)) {
			spans[index].duration_ns = time_ns - MIN(time_ns, spans[index].time_ns);
			spans[index].variant = edge->has_failed ? IMPORT_FAILED : IMPORT_LOADED;
			spans[index].was_left_open = false;
		}
	}
	open_tokens_free(&open);
	return spans;
}

static int outer_first(const void *left, const void *right)
{
	const struct trace_event *a = left, *b = right;

	return COMPARE(a->thread, b->thread) ?: COMPARE(a->time_ns, b->time_ns) ?:
	       COMPARE(b->duration_ns, a->duration_ns) ?: COMPARE(a->label.name, b->label.name);
}

static uint64_t end_of(const struct trace_event *span)
{
	return span->time_ns + span->duration_ns;
}

struct trace_event *imports_of(const struct trace_image *image)
{
	struct trace_event *spans = pair_edges(image), **around = NULL;

	array_sort(spans, outer_first);
	array_each(span, spans) {
		while (arrlen(around) && (arrlast(around)->thread != span->thread ||
					  end_of(arrlast(around)) <= span->time_ns))
			(void)arrpop(around);
		if (arrlen(around)) {
			struct trace_event *outer = arrlast(around);

			/* Only a lost end or a coroutine's switch lets it outlast that one. */
			span->duration_ns = MIN(span->duration_ns, end_of(outer) - span->time_ns);
			outer->values[IMPORT_SELF_NS] -= (int64_t)span->duration_ns;
		}
		span->depth = (uint32_t)arrlenu(around);
		span->values[IMPORT_SELF_NS] = (int64_t)span->duration_ns;
		arrput(around, span);
	}
	arrfree(around);
	return spans;
}

static void decode(const struct trace_set *set, const struct trace_image *image,
		   event_handler *handler, void *context)
{
	struct trace_event *spans = imports_of(image);

	(void)set;
	array_each(span, spans)
		handler(context, span);
	arrfree(spans);
}

static bool is_recorded(const struct trace_set *set, const struct trace_image *image)
{
	return set->runs[image->run].flags & TRACE_IMPORTS && !image->unprobed_reason;
}

const struct event_kind import_events = {
	.name = "imports",
	.title = "imports",
	.run_flag = TRACE_IMPORTS,
	.shape = SHAPE_SPAN,
	.has_threads = true,
	.has_own_tracks = true,
	.variants = { { "import", "import", "imports" },
		      { "failed_import", "import", "failed imports" } },
	.value_names = { [IMPORT_SELF_NS] = "self_ns" },
	.is_sound = is_sound,
	.decode = decode,
	.is_recorded = is_recorded,
};
