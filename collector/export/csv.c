#include "collector/export/csv.h"

#include "collector/analysis/command_spans.h"
#include "collector/analysis/delays.h"
#include "collector/analysis/function_use.h"
#include "collector/analysis/image_events.h"
#include "collector/analysis/module_match.h"
#include "collector/analysis/span_tracks.h"
#include "collector/analysis/summary.h"
#include "collector/analysis/timers.h"
#include "collector/export/csv_cells.h"
#include "collector/report/faults.h"
#include "collector/report/names.h"
#include "formats/model/event_kinds.h"

#define IMAGE_COLUMNS "run,image,pid,program,"
#define EVENT_COLUMNS IMAGE_COLUMNS "event,name,module,address,time_ns,duration_ns"

struct csv_source {
	struct csv_writer csv;
	const struct trace_set *set;
	const struct csv_table *table;
	struct delays delays;
	size_t first_image;
	const struct trace_image *image;     /* whose events are being decoded */
	const struct trace_image **commands; /* an array: the images of the spans held back */
};

static bool has_times(const struct trace_image *image)
{
	return image->origin != ORIGIN_IMPORTED;
}

static void begin_row(struct csv_source *source, const struct trace_image *image)
{
	const char *exe = trace_text(source->set, image->exe);

	csv_number(&source->csv, image->run);
	csv_number(&source->csv, source->first_image + (size_t)(image - source->set->images));
	csv_optional_number(&source->csv, has_times(image), image->pid);
	csv_text(&source->csv, exe ? base_name(exe) : NULL);
}

static void put_event(void *context, const struct trace_event *event)
{
	struct csv_source *source = context;
	const struct event_kind *only = source->table->kind;
	struct csv_writer *csv = &source->csv;
	char *name = name_of_event(source->set, event);

	begin_row(source, source->image);
	csv_text(csv, event->kind->variants[event->variant].word);
	csv_text(csv, name);
	csv_text(csv, trace_text(source->set, event->label.module));
	csv_optional_number(csv, event->label.has_address, event->label.address);
	csv_optional_number(csv, has_times(source->image), event->time_ns);
	csv_optional_number(csv,
			    event->kind->shape == SHAPE_SPAN &&
				    (event->duration_ns || !event->was_left_open),
			    event->duration_ns);
	if (!only || only->has_threads)
		csv_optional_number(csv, event->thread, event->thread);
	for (int index = 0; only && only->value_names[index]; index++)
		csv_optional_signed(csv, event->measured & 1U << index, event->values[index]);
	if (only && only->description_name)
		csv_text(csv, trace_text(source->set, event->label.description));
	if (only && only->has_stacks) {
		char *stack = name_of_stack(source->set, event->stack);

		csv_text(csv, stack);
		free(stack);
	}
	csv_end_row(csv);
	free(name);
}

/* The columns that put_event adds in a table of one kind. */
static void put_own_columns(FILE *output, const struct event_kind *kind)
{
	if (kind->has_threads)
		fputs(",thread", output);
	for (int index = 0; kind->value_names[index]; index++)
		fprintf(output, ",%s", kind->value_names[index]);
	if (kind->description_name)
		fprintf(output, ",%s", kind->description_name);
	if (kind->has_stacks)
		fputs(",stack", output);
}

static void put_stream(struct csv_source *source, const struct trace_image *image,
		       const struct event_kind *kind)
{
	struct placed_span *spans = NULL;

	source->image = image;
	if (kind->shape != SHAPE_SPAN) {
		kind->decode(source->set, image, put_event, source);
		return;
	}
	kind->decode(source->set, image, spans_add, &spans);
	spans_place(spans);
	array_each(placed, spans)
		put_event(source, &placed->span);
	spans_free(&spans);
}

static void put_one_stream(struct csv_source *source, const struct trace_image *image)
{
	put_stream(source, image, source->table->kind);
}

static void put_start(struct csv_source *source, const struct trace_image *image)
{
	struct csv_writer *csv = &source->csv;
	char *command = name_of_image(source->set, image);

	begin_row(source, image);
	csv_text(csv, image->origin == ORIGIN_FORK ? "fork" : "exec");
	csv_text(csv, command);
	csv_text(csv, trace_text(source->set, image->exe));
	csv_text(csv, NULL);
	csv_number(csv, image->start_ns);
	csv_optional_number(csv, image->end != END_RUNNING, image->end_ns - image->start_ns);
	csv_text(csv, NULL);
	csv_end_row(csv);
	free(command);
}

static void put_all_events(struct csv_source *source, const struct trace_image *image)
{
	if (has_times(image))
		put_start(source, image);
	event_kinds_each(kind)
		put_stream(source, image, kind);
}

static void put_usage(struct csv_writer *csv, const struct image_usage *usage)
{
	const bool has_cpu = usage->cpu_certainty == USAGE_EXACT;

	csv_optional_number(csv, has_cpu, usage_cpu_ns(usage));
	csv_optional_number(csv, has_cpu, usage->user_us * 1000);
	csv_optional_number(csv, has_cpu, usage->system_us * 1000);
	csv_optional_number(csv, usage->peak_certainty == USAGE_EXACT, usage_peak_bytes(usage));
	csv_optional_number(csv, usage->cpu_certainty == USAGE_AT_MOST, usage_cpu_ns(usage));
	csv_optional_number(csv, usage->peak_certainty == USAGE_AT_MOST, usage_peak_bytes(usage));
}

static void put_process(struct csv_source *source, const struct trace_image *image)
{
	const struct trace_set *set = source->set;
	const struct fault_counts faults = image_count_faults(set, image);
	const bool is_timed = has_times(image);
	struct csv_writer *csv = &source->csv;
	char *command = name_of_image(set, image);

	begin_row(source, image);
	csv_optional_number(csv, image->ppid, image->ppid);
	csv_text(csv, trace_text(set, image->exe));
	csv_text(csv, command);
	csv_optional_number(csv, is_timed, image->start_ns);
	csv_optional_number(csv, is_timed, image->end_ns - image->start_ns);
	csv_text(csv, is_timed ? format_end(image).text : NULL);
	csv_optional_number(csv, image_has_calls(set, image), image->calls.count);
	csv_optional_number(csv, image_has_faults(image), faults.minor);
	csv_optional_number(csv, image_has_faults(image), faults.major);
	csv_optional_number(csv, is_timed, image->waited_ns);
	csv_number(csv, image->lost_events);
	csv_text(csv, trace_text(set, image->unprobed_reason));
	csv_number(csv, set->runs[image->run].weight);
	csv_text(csv, trace_reason_code(set, image->unprobed_reason));
	csv_optional_number(csv, is_timed, delay_of_image(&source->delays, image));
	put_usage(csv, &image->usage);
	csv_end_row(csv);
	free(command);
}

static void put_functions(struct csv_source *source)
{
	const struct trace_set *set = source->set;
	struct function_use *uses = functions_used(set);
	struct csv_writer *csv = &source->csv;

	array_each(use, uses) {
		const struct trace_function *function = use->function;
		char *symbol = name_of_function(set, function);
		char *name = name_in_source(set, function);

		csv_text(csv, symbol);
		csv_text(csv, name);
		csv_text(csv, trace_text(set, set->modules[function->module].path));
		csv_optional_number(csv, !trace_is_imported(set, function->module),
				    function->address);
		csv_optional_number(csv, function->size, function->size);
		csv_number(csv, use->traces);
		csv_number(csv, use->position);
		csv_optional_number(csv, use->time_ns != NO_TIME, use->time_ns);
		csv_end_row(csv);
		free(name);
		free(symbol);
	}
	arrfree(uses);
}

static void put_span(void *context, const struct region_span *span)
{
	struct csv_source *source = context;
	const struct trace_set *set = source->set;
	const bool is_command = span->thread == THREAD_OF_COMMAND;
	const struct trace_label region =
		timer_label(set, span->is_activity ? span->charged_to : span->label);
	struct csv_writer *csv = &source->csv;

	begin_row(source, is_command ? arrpop(source->commands) : source->image);
	csv_optional_number(csv, !is_command, span->thread);
	csv_text(csv, trace_text(set, region.group));
	csv_text(csv, trace_text(set, region.name));
	csv_text(csv, span->is_activity ? trace_text(set, set->labels[span->label].name) : NULL);
	csv_number(csv, span->depth);
	csv_number(csv, span->start_ns);
	csv_number(csv, span->end_ns - span->start_ns);
	csv_number(csv, span->self_ns);
	csv_number(csv, span->was_left_open);
	for (int index = 0; index < COUNTER_COUNT; index++)
		csv_optional_signed(csv, span->counters.measured & 1 << index,
				    (int64_t)span->counters.values[index]);
	csv_number(csv, span->delay_ns);
	csv_end_row(csv);
}

/* Walks the process tree, since the self time of an `onset span` depends on its descendants. */
static void put_regions(struct csv_source *source)
{
	struct command_spans spans = { .handler = put_span, .context = source };
	struct tree_row *rows = process_tree_rows(source->set);

	array_each(row, rows) {
		command_spans_enter(&spans, row->depth);
		source->image = row->image;
		command_spans_replay(&spans, row->image, delays_of(&source->delays, row->image));
		while (arrlen(source->commands) < arrlen(spans.waiting))
			arrput(source->commands, row->image);
	}
	command_spans_enter(&spans, 0);
	arrfree(source->commands);
	arrfree(rows);
}

static const char *symbol_at(const struct trace_set *set, const struct trace_area *area,
			     uint64_t address)
{
	const struct trace_extent *symbol = trace_find_extent(area->symbols, address);

	return symbol ? trace_text(set, symbol->name) : NULL;
}

static void put_faults(struct csv_source *source, const struct trace_image *image)
{
	const struct trace_set *set = source->set;
	struct csv_writer *csv = &source->csv;

	for (struct image_faults faults = image_faults_read(set, image);
	     image_faults_next(&faults);) {
		const struct place_row place = {
			.area = faults.area,
			.extent = trace_find_extent(faults.area->sections, faults.address),
		};
		char *phase = faults_phase_name(
			set, &(struct phase_row){ .phase = phase_of(image, faults.time_ns) });

		begin_row(source, image);
		csv_number(csv, faults.reader.fault.thread);
		csv_number(csv, faults.time_ns);
		csv_text(csv, faults.is_major ? "major" : "minor");
		csv_text(csv, phase);
		csv_text(csv, trace_text(set, faults.area->path));
		csv_text(csv, faults_section_name(set, &place));
		csv_text(csv, symbol_at(set, faults.area, faults.address));
		csv_number(csv, faults.address);
		csv_text(csv, trace_text(set, faults.code_area->path));
		csv_text(csv, symbol_at(set, faults.code_area, faults.instruction));
		csv_number(csv, faults.instruction);
		csv_end_row(csv);
		free(phase);
	}
}

/* A kind of event that has none of these gets a table of plain events. */
static const struct csv_table fixed_tables[] = {
	{ "events", EVENT_COLUMNS ",thread", .put_image = put_all_events },
	{ "processes",
	  IMAGE_COLUMNS
	  "ppid,exe,command,start_ns,duration_ns,end,calls,minor_faults,major_faults,"
	  "preparation_wait_ns,lost_events,unprobed_reason,weight,unprobed_reason_code,"
	  "preparation_delay_ns,"
	  "cpu_ns,user_ns,sys_ns,max_rss_bytes,cpu_at_most_ns,max_rss_at_most_bytes",
	  .put_image = put_process },
	{ "functions", "name,demangled,module,address,size,traces,position,time_ns", &call_events,
	  .put_set = put_functions },
	{ "regions",
	  IMAGE_COLUMNS "thread,group,name,activity,depth,start_ns,duration_ns,self_ns,left_open,"
			"user_ns,sys_ns,minor_faults,major_faults,mem_bytes,instructions,"
			"preparation_delay_ns",
	  &region_events, .put_set = put_regions },
	{ "faults",
	  IMAGE_COLUMNS "thread,time_ns,kind,phase,module,section,symbol,address,code_module,"
			"code_symbol,code_address",
	  &fault_events, .put_image = put_faults },
};

static bool has_fixed_table(const struct event_kind *kind)
{
	for (size_t index = 0; index < COUNT_OF(fixed_tables); index++)
		if (!strcmp(fixed_tables[index].name, kind->name))
			return true;
	return false;
}

struct csv_table *csv_tables(void)
{
	struct csv_table *tables = NULL;

	for (size_t index = 0; index < COUNT_OF(fixed_tables); index++)
		arrput(tables, fixed_tables[index]);
	event_kinds_each(kind)
		if (!has_fixed_table(kind))
			arrput(tables, ((struct csv_table){ kind->name, EVENT_COLUMNS, kind,
							    .put_image = put_one_stream }));
	return tables;
}

void csv_print(FILE *output, const struct csv_table *table, const struct trace_set *set,
	       size_t first_image)
{
	struct csv_source source = { .csv.output = output,
				     .set = set,
				     .table = table,
				     .delays = delays_find(set),
				     .first_image = first_image };

	fputs(table->columns, output);
	if (table->put_image == put_one_stream)
		put_own_columns(output, table->kind);
	fputc('\n', output);
	if (table->put_set)
		table->put_set(&source);
	else
		array_each(image, set->images)
			table->put_image(&source, image);
	delays_free(&source.delays);
}
