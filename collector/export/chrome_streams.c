#include "collector/export/chrome_streams.h"

#include "collector/analysis/span_tracks.h"
#include "collector/report/names.h"
#include "formats/model/event_kinds.h"

#include <inttypes.h>

struct image_writer {
	struct chrome_streams *streams;
	struct chrome_writer *writer;
	struct chrome_process *process;
	const struct trace_image *image;
};

static const char *name_of(struct chrome_streams *streams, const struct trace_event *event)
{
	const struct event_label *label = &event->label;
	struct function_key key;
	char *name;

	if (!label->is_function)
		return trace_text(streams->set, label->name)
			       ?: event->kind->variants[event->variant].word;
	key = (struct function_key){ label->name, label->module, label->address };
	name = hmget(streams->function_names, key);
	if (!name) {
		char *symbol = name_of_event(streams->set, event);

		name = text_demangle(symbol);
		hmput(streams->function_names, key, name);
		free(symbol);
	}
	return name;
}

static const char *category_of(const struct trace_event *event)
{
	return event->kind->variants[event->variant].category;
}

/* Gives the open event all that its name and track do not say, and ends it. */
static void put_arguments(const struct image_writer *out, const struct trace_event *event,
			  const char *name)
{
	const struct trace_set *set = out->streams->set;
	const struct event_label *label = &event->label;
	yajl_gen json = out->writer->json;

	if (label->module)
		json_string(json, "module", trace_text(set, label->module));
	if (label->name && strcmp(trace_text(set, label->name), name) != 0)
		json_string(json, "symbol", trace_text(set, label->name));
	if (label->group)
		json_string(json, "group", trace_text(set, label->group));
	if (label->description)
		json_string(json, "description", trace_text(set, label->description));
	if (event->kind->variants[1].word)
		json_string(json, "event", event->kind->variants[event->variant].word);
	if (event->stack.depth) {
		char *stack = name_of_stack(set, event->stack);

		json_string(json, "stack", stack);
		free(stack);
	}
	if (event->thread && event->kind->shape != SHAPE_SPAN)
		json_number(json, "thread", event->thread);
	if (event->was_left_open)
		json_bool(json, "left_open", true);
	for (int index = 0; event->kind->value_names[index]; index++)
		if (event->measured & 1U << index)
			json_optional_signed(json, event->kind->value_names[index], true,
					     event->values[index]);
	chrome_end_event(out->writer);
}

static void put_instant(const struct image_writer *out, struct chrome_track track,
			const struct trace_event *event)
{
	const char *name = name_of(out->streams, event);

	chrome_begin_instant(out->writer, track, category_of(event), name, event->time_ns);
	put_arguments(out, event, name);
}

static void put_milestone(void *context, const struct trace_event *event)
{
	const struct image_writer *out = context;

	put_instant(out, out->process->own, event);
}

static void put_point(void *context, const struct trace_event *event)
{
	const struct image_writer *out = context;
	struct chrome_process *process = out->process;
	const struct point_track_key key = { event->kind,
					     event->thread == out->image->pid ? 0 : event->thread };
	struct chrome_track track = { process->own.pid, hmget(process->point_tids, key) };

	if (!track.tid) {
		char *name = key.thread ? memory_format("%s of thread %" PRIu32, event->kind->title,
							event->thread)
					: NULL;

		track.tid = chrome_make_up_id(out->writer);
		hmput(process->point_tids, key, track.tid);
		chrome_name_track(out->writer, track, name ?: event->kind->title,
				  name ? POSITION_THREAD_POINTS : POSITION_POINTS);
		free(name);
	}
	put_instant(out, track, event);
}

static void put_count(void *context, const struct trace_event *event)
{
	const struct image_writer *out = context;
	const struct event_variant *variant = &event->kind->variants[event->variant];
	const uint64_t count = hmget(out->process->counts, variant) + 1;

	hmput(out->process->counts, variant, count);
	chrome_begin_counter(out->writer, out->process->own, variant->category, variant->plural,
			     event->time_ns);
	json_number(out->writer->json, "count", count);
	chrome_end_event(out->writer);
}

static struct chrome_track track_of(const struct image_writer *out,
				    const struct placed_span *placed)
{
	struct chrome_process *process = out->process;
	const uint32_t thread = placed->span.thread;
	const char *title = span_track_title(&placed->span), *of = *title ? " of " : "";
	const struct span_track_key key = { *title ? placed->span.kind : NULL, thread,
					    placed->track };
	const bool is_main = thread == out->image->pid || !thread;
	const char *suffix = placed->track ? " (overlapping)" : "";
	struct chrome_track track = { process->own.pid, hmget(process->thread_tids, key) };
	char *name;

	if (track.tid)
		return track;
	track.tid = placed->track || *title ? chrome_make_up_id(out->writer)
					    : chrome_claim_id(out->writer, thread);
	hmput(process->thread_tids, key, track.tid);
	name = is_main ? memory_format("%s%smain thread%s", title, of, suffix)
		       : memory_format("%s%sthread %" PRIu32 "%s", title, of, thread, suffix);
	chrome_name_track(out->writer, track, name,
			  is_main ? POSITION_MAIN_THREAD : POSITION_THREAD);
	free(name);
	return track;
}

/* The spans of all kinds are placed together, so that one kind can nest in another. */
static void put_spans(const struct image_writer *out)
{
	struct placed_span *spans = NULL;

	events_decode_shape(out->streams->set, out->image, SHAPE_SPAN, spans_add, &spans);
	spans_place(spans);
	array_each(placed, spans) {
		const struct trace_event *span = &placed->span;
		const char *name = name_of(out->streams, span);

		chrome_begin_slice(out->writer, track_of(out, placed), category_of(span), name,
				   span->time_ns, span->time_ns + span->duration_ns);
		put_arguments(out, span, name);
	}
	spans_free(&spans);
}

void chrome_put_streams(struct chrome_streams *streams, struct chrome_process *process,
			const struct trace_image *image)
{
	struct image_writer out = { streams, streams->writer, process, image };

	events_decode_shape(streams->set, image, SHAPE_MILESTONE, put_milestone, &out);
	put_spans(&out);
	events_decode_shape(streams->set, image, SHAPE_POINT, put_point, &out);
	events_decode_shape(streams->set, image, SHAPE_COUNT, put_count, &out);
}

void chrome_process_free(struct chrome_process *process)
{
	hmfree(process->thread_tids);
	hmfree(process->point_tids);
	hmfree(process->counts);
}

void chrome_streams_free(struct chrome_streams *streams)
{
	for (size_t index = 0; index < hmlenu(streams->function_names); index++)
		free(streams->function_names[index].value);
	hmfree(streams->function_names);
}
