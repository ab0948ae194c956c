/* The runs that are drawn: their process trees, and their events over time. */
#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"
#include "collector/analysis/span_tracks.h"
#include "collector/page/parts.h"
#include "collector/report/names.h"

#include "formats/model/event_kinds.h"
#include <ctype.h>
#include <sys/param.h>

/* The descendants of a drawn image that are left out. */
struct hidden {
	uint64_t count, start_ns, end_ns;
};

/* The longest spans are drawn. So whatever is drawn, the spans around it are too. */
struct span_choice {
	uint64_t shortest_ns;
	size_t ties_left;	   /* how many more of just that length there is room for */
	struct placed_span *spans; /* an array, of the current image */
};

/* A flood of one mark must not crowd out the single "ready" that follows it. */
struct mark_choice {
	size_t room, stride, met;
	bool *has_met_name; /* for each text */
};

struct drawing {
	struct page_writer *writer;
	const struct trace_set *set;
	const struct run_outline *outline;
	const struct delays *delays;
	struct run_path path;
	uint64_t *path_times; /* for each of the path's images */
	bool *is_drawn;	      /* for each row */
	struct hidden *hidden;
	struct span_choice span_choice;
	struct mark_choice mark_choice;
	size_t command_bytes_left;
	size_t run_count; /* of those that share the limits */
};

static size_t share_of(const struct drawing *drawing, size_t full_limit)
{
	return page_limit(drawing->writer, full_limit) / drawing->run_count;
}

static void pick_images(struct drawing *drawing, size_t limit)
{
	const struct run_outline *outline = drawing->outline;
	size_t *stand_ins = run_find_origins(outline);

	drawing->is_drawn = run_pick_rows(outline, stand_ins, limit);
	drawing->hidden = memory_zeroed(outline->row_count, sizeof(*drawing->hidden));
	for (size_t row = 0; row < outline->row_count; row++) {
		const struct trace_image *image = outline->rows[row].image;
		struct hidden *hidden;

		if (stand_ins[row] != NO_ROW && !drawing->is_drawn[stand_ins[row]])
			stand_ins[row] = stand_ins[stand_ins[row]];
		if (drawing->is_drawn[row] || stand_ins[row] == NO_ROW)
			continue;
		hidden = &drawing->hidden[stand_ins[row]];
		hidden->start_ns =
			hidden->count++ ? MIN(hidden->start_ns, image->start_ns) : image->start_ns;
		hidden->end_ns = MAX(hidden->end_ns, image->end_ns);
	}
	free(stand_ins);
}

static void note_length(void *context, const struct trace_event *span)
{
	uint64_t **lengths = context;

	arrput(*lengths, span->duration_ns);
}

static void count_event(void *count, const struct trace_event *event)
{
	(void)event;
	++*(size_t *)count;
}

static int longest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Returns how many the run has. */
static size_t pick_spans(struct drawing *drawing, size_t limit)
{
	struct span_choice *choice = &drawing->span_choice;
	uint64_t *lengths = NULL;
	size_t count = 0;

	for (size_t row = 0; row < drawing->outline->row_count; row++) {
		const struct trace_image *image = drawing->outline->rows[row].image;

		if (drawing->is_drawn[row])
			events_decode_shape(drawing->set, image, SHAPE_SPAN, note_length, &lengths);
		else
			events_decode_shape(drawing->set, image, SHAPE_SPAN, count_event, &count);
	}
	array_sort(lengths, longest_first);
	choice->shortest_ns = UINT64_MAX;
	for (size_t index = 0; index < MIN(limit, arrlenu(lengths)); index++) {
		choice->ties_left =
			lengths[index] == choice->shortest_ns ? choice->ties_left + 1 : 1;
		choice->shortest_ns = lengths[index];
	}
	count += arrlenu(lengths);
	arrfree(lengths);
	return count;
}

static void take_if_picked(void *context, const struct trace_event *span)
{
	struct span_choice *choice = context;

	if (span->duration_ns == choice->shortest_ns && choice->ties_left)
		choice->ties_left--;
	else if (span->duration_ns <= choice->shortest_ns)
		return;
	spans_add(&choice->spans, span);
}

static void put_spans(struct drawing *drawing, const struct trace_image *image)
{
	yajl_gen json = drawing->writer->json;

	events_decode_shape(drawing->set, image, SHAPE_SPAN, take_if_picked, &drawing->span_choice);
	spans_place(drawing->span_choice.spans);
	json_begin_array(json, "spans");
	array_each(placed, drawing->span_choice.spans) {
		const struct trace_event *span = &placed->span;

		json_begin_array(json, NULL);
		page_take_text(drawing->writer, NULL, name_of_event(drawing->set, span));
		json_number(json, NULL, span->time_ns);
		json_number(json, NULL, span->time_ns + span->duration_ns);
		json_number(json, NULL, span->thread ?: image->pid);
		json_number(json, NULL, placed->track);
		json_number(json, NULL, placed->level);
		page_put_text(drawing->writer, NULL, span->kind->variants[span->variant].word);
		json_bool(json, NULL, span->was_left_open);
		page_put_text(drawing->writer, NULL, span->kind->title);
		json_bool(json, NULL, span->kind->has_own_tracks);
		page_put_text(drawing->writer, NULL,
			      trace_text(drawing->set, span->label.description));
		json_end_array(json);
	}
	json_end_array(json);
	spans_free(&drawing->span_choice.spans);
}

/* Returns how many the run has. */
static size_t pick_marks(struct drawing *drawing, size_t limit)
{
	size_t count = 0;

	for (size_t row = 0; row < drawing->outline->row_count; row++)
		events_decode_shape(drawing->set, drawing->outline->rows[row].image,
				    SHAPE_MILESTONE, count_event, &count);
	drawing->mark_choice = (struct mark_choice){
		.room = limit,
		/* Half of the room is for new names. */
		.stride = count <= limit ? 1 : 2 * count / (limit + 1) + 1,
		.has_met_name = memory_zeroed(arrlenu(drawing->set->texts), sizeof(bool)),
	};
	return count;
}

static bool takes_mark(struct mark_choice *choice, const struct trace_event *mark)
{
	const bool is_wanted =
		choice->met++ % choice->stride == 0 || !choice->has_met_name[mark->label.name];

	choice->has_met_name[mark->label.name] = true;
	if (!is_wanted || !choice->room)
		return false;
	choice->room--;
	return true;
}

static void put_mark_if_picked(void *context, const struct trace_event *mark)
{
	struct drawing *drawing = context;
	yajl_gen json = drawing->writer->json;

	if (!takes_mark(&drawing->mark_choice, mark))
		return;
	json_begin_array(json, NULL);
	page_put_text(drawing->writer, NULL, trace_text(drawing->set, mark->label.name) ?: "");
	json_number(json, NULL, mark->time_ns);
	json_end_array(json);
}

static void put_marks(struct drawing *drawing, const struct trace_image *image)
{
	json_begin_array(drawing->writer->json, "marks");
	events_decode_shape(drawing->set, image, SHAPE_MILESTONE, put_mark_if_picked, drawing);
	json_end_array(drawing->writer->json);
}

static void put_phases(struct drawing *drawing, const struct trace_image *image)
{
	struct image_phase *phases = image_phases(image);
	yajl_gen json = drawing->writer->json;

	json_begin_array(json, "phases");
	array_each(phase, phases) {
		json_begin_array(json, NULL);
		page_take_text(drawing->writer, NULL,
			       faults_phase_name(drawing->set,
						 &(struct phase_row){ .phase = phase->phase }));
		json_number(json, NULL, phase->start_ns);
		json_number(json, NULL, phase->end_ns);
		json_end_array(json);
	}
	json_end_array(json);
	arrfree(phases);
}

static void put_hidden(yajl_gen json, const struct hidden *hidden)
{
	if (!hidden->count) {
		json_null(json, "hidden");
		return;
	}
	json_begin_object(json, "hidden");
	json_number(json, "count", hidden->count);
	json_number(json, "start", hidden->start_ns);
	json_number(json, "end", hidden->end_ns);
	json_end_object(json);
}

static bool is_plain_line(const char *text)
{
	for (const char *next = text; *next; next++)
		if (!isprint((unsigned char)*next))
			return false;
	return strlen(text) <= LIMIT_TEXT_COLUMNS;
}

/* The page's texts are cut and escaped, and a command that is copied from it must be neither. */
static void put_command(struct drawing *drawing, const struct trace_image *image)
{
	char *name = name_of_image(drawing->set, image);
	yajl_gen json = drawing->writer->json;

	page_put_text(drawing->writer, "name", name);
	if (is_plain_line(name)) {
		json_null(json, "command");
	} else if (is_utf8(name) && strlen(name) <= drawing->command_bytes_left) {
		json_string(json, "command", name);
		drawing->command_bytes_left -= strlen(name);
	} else {
		json_bool(json, "command", false);
	}
	free(name);
}

static void put_figure(yajl_gen json, const char *key, enum certainty certainty, uint64_t value)
{
	if (!certainty) {
		json_null(json, key);
		return;
	}
	json_begin_array(json, key);
	json_number(json, NULL, value);
	json_bool(json, NULL, certainty == USAGE_EXACT);
	json_end_array(json);
}

static void put_image(struct drawing *drawing, size_t index)
{
	const struct tree_row *row = &drawing->outline->rows[index];
	const struct trace_image *image = row->image;
	const struct trace_set *set = drawing->set;
	const struct fault_counts faults = image_count_faults(set, image);
	struct page_writer *writer = drawing->writer;
	yajl_gen json = writer->json;

	json_begin_object(json, NULL);
	put_command(drawing, image);
	page_put_text(writer, "exe", trace_text(set, image->exe));
	json_number(json, "number", (uint64_t)(image - set->images));
	json_number(json, "pid", image->pid);
	json_number(json, "depth", row->depth);
	json_bool(json, "is_fork", image->origin == ORIGIN_FORK);
	json_bool(json, "follows_exec", row->follows_exec);
	json_number(json, "start", image->start_ns);
	json_number(json, "end", image->end_ns);
	json_number(json, "delay", delay_of_image(drawing->delays, image));
	json_optional_number(json, "on_path", drawing->path_times,
			     drawing->path_times ? drawing->path_times[image - drawing->path.images]
						 : 0);
	page_put_text(writer, "ending", format_end(image).text);
	json_bool(json, "has_failed", image_has_failed(image));
	json_optional_number(json, "calls", image_has_calls(set, image), image->calls.count);
	json_optional_number(json, "minor", image_has_faults(image), faults.minor);
	json_optional_number(json, "major", image_has_faults(image), faults.major);
	put_figure(json, "cpu", image->usage.cpu_certainty, usage_cpu_ns(&image->usage));
	put_figure(json, "peak", image->usage.peak_certainty, usage_peak_bytes(&image->usage));
	json_number(json, "lost", image->lost_events);
	page_put_text(writer, "unprobed", trace_text(set, image->unprobed_reason));
	put_phases(drawing, image);
	put_marks(drawing, image);
	put_spans(drawing, image);
	put_hidden(json, &drawing->hidden[index]);
	json_end_object(json);
}

static void put_tree(struct drawing *drawing)
{
	const struct run_outline *outline = drawing->outline;
	struct page_writer *writer = drawing->writer;

	drawing->command_bytes_left = share_of(drawing, LIMIT_COMMAND_BYTES);
	pick_images(drawing, share_of(drawing, LIMIT_IMAGES));
	json_number(writer->json, "span_count",
		    pick_spans(drawing, share_of(drawing, LIMIT_SPANS)));
	json_number(writer->json, "mark_count",
		    pick_marks(drawing, share_of(drawing, LIMIT_MARKS)));
	page_begin_list(writer, "images", outline->row_count);
	for (size_t row = 0; row < outline->row_count; row++)
		if (drawing->is_drawn[row])
			put_image(drawing, row);
	page_end_list(writer);
	free(drawing->mark_choice.has_met_name);
	free(drawing->is_drawn);
	free(drawing->hidden);
}

static void put_path(struct drawing *drawing)
{
	const struct run_path *path = &drawing->path;

	page_put_path(drawing->writer, drawing->set, path, share_of(drawing, LIMIT_STRETCHES));
	if (!path->steps)
		return;
	drawing->path_times = memory_zeroed(path->image_count, sizeof(*drawing->path_times));
	array_each(step, path->steps)
		drawing->path_times[step_image(step) - path->images] +=
			step->end_ns - step->start_ns;
}

static void put_run(struct drawing *drawing, bool is_median)
{
	const struct run_outline *outline = drawing->outline;
	const struct trace_run *run = &drawing->set->runs[outline->run];
	yajl_gen json = drawing->writer->json;

	json_begin_object(json, NULL);
	json_number(json, "number", outline->run);
	page_take_text(drawing->writer, "command", name_of_command(drawing->set, run->arguments));
	json_number(json, "duration", outline->duration_ns);
	json_number(json, "waited", outline->delay_ns);
	json_bool(json, "is_median", is_median);
	json_bool(json, "has_failed", outline->has_failed);
	page_put_charts(drawing->writer, drawing->set, outline,
			share_of(drawing, LIMIT_BURST_PARTS) + 1);
	put_path(drawing);
	put_tree(drawing);
	json_end_object(json);
}

void page_put_timelines(struct page_writer *writer, const struct study *study)
{
	struct run_outline *runs = runs_pick(study->runs, MAX(page_limit(writer, LIMIT_RUNS), 1));
	struct delays delays = delays_find(study->set);

	page_begin_list(writer, "timelines", arrlenu(study->runs));
	array_each(outline, runs) {
		struct drawing drawing = { writer,
					   study->set,
					   outline,
					   &delays,
					   run_path_find(study->set, outline->run),
					   .run_count = arrlenu(runs) };

		put_run(&drawing, outline->run == study_median_run(study)->run);
		run_path_free(&drawing.path);
		free(drawing.path_times);
	}
	page_end_list(writer);
	delays_free(&delays);
	arrfree(runs);
}
