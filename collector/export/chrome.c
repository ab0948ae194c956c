#include "collector/export/chrome.h"

#include "collector/analysis/image_events.h"
#include "collector/analysis/module_match.h"
#include "collector/analysis/run_outline.h"
#include "collector/analysis/span_tracks.h"
#include "collector/export/chrome_events.h"
#include "collector/report/faults.h"
#include "collector/report/names.h"

#include <inttypes.h>

#define PROCESS_CATEGORY "process"

/* Tracks are shown in this order. */
enum {
	ORDER_PROCESS,
	ORDER_MAIN_THREAD,
	ORDER_THREAD,
	ORDER_CALLS,
};

/* What the images of one process share. */
struct process {
	struct chrome_track track; /* of its images, phases and marks */
	uint64_t calls_tid;	   /* or 0 */
	struct {
		uint64_t key; /* a thread and one of its tracks */
		uint64_t value;
	} * tids;
	struct fault_counts faults;
	const struct trace_image *last_image;
};

struct exporter {
	struct chrome_writer writer;
	const struct trace_set *set;
	char **function_names; /* demangled when first needed */
	bool names_runs;
	uint64_t named_processes;
};

static void put_image(struct exporter *exporter, const struct process *process,
		      const struct trace_image *image)
{
	const struct trace_set *set = exporter->set;
	yajl_gen json = exporter->writer.json;
	char *name = name_of_image(set, image);

	chrome_begin_slice(&exporter->writer, process->track, PROCESS_CATEGORY, name,
			   image->start_ns, image->end_ns);
	json_number(json, "run", image->run);
	json_number(json, "pid", image->pid);
	json_optional_number(json, "ppid", image->ppid, image->ppid);
	json_string(json, "exe", trace_text(set, image->exe));
	json_string(json, "end", format_end(image).text);
	if (image->unprobed_reason)
		json_string(json, "unprobed_reason", trace_text(set, image->unprobed_reason));
	if (image->lost_events)
		json_number(json, "lost_events", image->lost_events);
	if (image->waited_ns)
		json_number(json, "preparation_wait_ns", image->waited_ns);
	chrome_end_event(&exporter->writer);
	free(name);
}

static void put_phases_and_marks(struct exporter *exporter, const struct process *process,
				 const struct trace_image *image)
{
	const struct trace_set *set = exporter->set;
	struct image_phase *phases = image_phases(image);

	array_each(phase, phases) {
		char *name = faults_phase_name(set, &(struct phase_row){ .phase = phase->phase });

		chrome_begin_slice(&exporter->writer, process->track, "phase", name,
				   phase->start_ns, phase->end_ns);
		chrome_end_event(&exporter->writer);
		free(name);
	}
	arrfree(phases);
	array_each(mark, image->marks) {
		chrome_begin_instant(&exporter->writer, process->track, "mark",
				     trace_text(set, mark->name) ?: "", mark->time_ns);
		chrome_end_event(&exporter->writer);
	}
}

static const char *function_name(struct exporter *exporter, uint32_t function)
{
	char **name = &exporter->function_names[function];

	*name = *name ?: name_in_source(exporter->set, &exporter->set->functions[function]);
	return *name;
}

/* They have a track of their own, since a first call does not say which thread made it. */
static void put_calls(struct exporter *exporter, struct process *process,
		      const struct trace_image *image)
{
	const struct trace_set *set = exporter->set;
	struct chrome_writer *writer = &exporter->writer;
	struct chrome_track track = { process->track.pid, process->calls_tid };

	if (image->calls.count && !track.tid) {
		track.tid = process->calls_tid = chrome_make_up_id(writer);
		chrome_name_track(writer, track, "first calls", ORDER_CALLS);
	}
	for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);) {
		const struct trace_function *function = &set->functions[reader.call.function];
		const char *name = function_name(exporter, reader.call.function);
		const char *symbol = trace_text(set, function->name);

		chrome_begin_instant(writer, track, "call", name, reader.call.time_ns);
		json_string(writer->json, "module",
			    trace_text(set, set->modules[function->module].path));
		if (symbol && strcmp(symbol, name) != 0)
			json_string(writer->json, "symbol", symbol);
		chrome_end_event(writer);
	}
}

static struct chrome_track track_of(struct chrome_writer *writer, struct process *process,
				    const struct placed_span *placed)
{
	const uint32_t thread = placed->span.thread;
	const uint64_t key = (uint64_t)thread << 32 | placed->track;
	const bool is_main = thread == process->last_image->pid || thread == THREAD_OF_COMMAND;
	const char *suffix = placed->track ? " (overlapping)" : "";
	struct chrome_track track = { process->track.pid, hmget(process->tids, key) };
	char *name;

	if (track.tid)
		return track;
	track.tid = placed->track ? chrome_make_up_id(writer) : chrome_claim_id(writer, thread);
	hmput(process->tids, key, track.tid);
	name = is_main ? memory_format("main thread%s", suffix)
		       : memory_format("thread %" PRIu32 "%s", thread, suffix);
	chrome_name_track(writer, track, name, is_main ? ORDER_MAIN_THREAD : ORDER_THREAD);
	free(name);
	return track;
}

static void put_regions(struct exporter *exporter, struct process *process,
			const struct trace_image *image)
{
	const struct trace_set *set = exporter->set;
	struct chrome_writer *writer = &exporter->writer;
	struct placed_span *spans = spans_collect(image);

	spans_place(spans);
	array_each(placed, spans) {
		const struct region_span *span = &placed->span;
		const struct trace_label *label = &set->labels[span->label];

		chrome_begin_slice(writer, track_of(writer, process, placed),
				   span->is_activity ? "activity" : "region",
				   trace_text(set, label->name) ?: "", span->start_ns,
				   span->end_ns);
		if (label->group)
			json_string(writer->json, "group", trace_text(set, label->group));
		if (label->description)
			json_string(writer->json, "description",
				    trace_text(set, label->description));
		if (span->was_left_open)
			json_bool(writer->json, "left_open", true);
		for (int index = 0; index < COUNTER_COUNT; index++)
			if (span->counters.measured & 1 << index)
				json_optional_signed(writer->json, name_of_counter(index), true,
						     (int64_t)span->counters.values[index]);
		chrome_end_event(writer);
	}
	arrfree(spans);
}

static void put_faults(struct exporter *exporter, struct process *process,
		       const struct trace_image *image)
{
	struct chrome_writer *writer = &exporter->writer;

	for (struct image_faults faults = image_faults_read(exporter->set, image);
	     image_faults_next(&faults);) {
		uint64_t *count = faults.is_major ? &process->faults.major : &process->faults.minor;

		chrome_begin_counter(writer, process->track, "fault",
				     faults.is_major ? "major faults" : "minor faults",
				     faults.time_ns);
		json_number(writer->json, "count", ++*count);
		chrome_end_event(writer);
	}
}

/* Viewers link slices, and some drop a link that takes no time. So this one takes a nanosecond. */
static void put_child_image(struct exporter *exporter, const struct process *parent,
			    const struct process *child)
{
	struct chrome_writer *writer = &exporter->writer;
	const struct trace_image *image = child->last_image;
	const uint64_t from_ns = image->start_ns - (image->start_ns != 0);

	chrome_begin_slice(writer, parent->track, PROCESS_CATEGORY, "starts a child", from_ns,
			   image->start_ns);
	json_number(writer->json, "child_pid", image->pid);
	chrome_end_event(writer);
	put_image(exporter, child, image);
	chrome_link(writer, PROCESS_CATEGORY, parent->track, from_ns, child->track,
		    image->start_ns);
}

/* It is named for its last image, since a child is of interest for what it went on to run. */
static void finish_process(struct exporter *exporter, struct process *process)
{
	const struct trace_image *image = process->last_image;
	const char *program = base_name(trace_text(exporter->set, image->exe) ?: "(unknown)");
	char *name = exporter->names_runs
			     ? memory_format("%s (run %" PRIu32 ")", program, image->run)
			     : memory_format("%s", program);

	chrome_name_process(&exporter->writer, process->track.pid, name,
			    exporter->named_processes++);
	chrome_name_track(&exporter->writer, process->track, "process", ORDER_PROCESS);
	hmfree(process->tids);
	free(name);
}

static void put_run(struct exporter *exporter, const struct run_outline *outline)
{
	size_t *origins = run_find_origins(outline);
	size_t *process_of_row = memory_zeroed(outline->row_count, sizeof(*process_of_row));
	struct process *processes = memory_zeroed(outline->row_count, sizeof(*processes));
	size_t count = 0;

	for (size_t index = 0; index < outline->row_count; index++) {
		const struct tree_row *row = &outline->rows[index];
		struct process *process;

		process_of_row[index] =
			row->follows_exec ? process_of_row[origins[index]] : count++;
		process = &processes[process_of_row[index]];
		process->last_image = row->image;
		if (!row->follows_exec)
			process->track.pid = process->track.tid =
				chrome_claim_id(&exporter->writer, row->image->pid);
		if (row->depth && !row->follows_exec)
			put_child_image(exporter, &processes[process_of_row[origins[index]]],
					process);
		else
			put_image(exporter, process, row->image);
		put_phases_and_marks(exporter, process, row->image);
		put_regions(exporter, process, row->image);
		put_calls(exporter, process, row->image);
		put_faults(exporter, process, row->image);
	}
	for (size_t index = 0; index < count; index++)
		finish_process(exporter, &processes[index]);
	free(processes);
	free(process_of_row);
	free(origins);
}

static void put_totals(yajl_gen json, const struct trace_set *set)
{
	json_begin_object(json, "otherData");
	json_string(json, "version", "onset " ONSET_VERSION);
	json_number(json, "unsampled_traces", set->totals.unsampled_traces);
	json_number(json, "lost_events", trace_lost_events(set));
	json_number(json, "lost_processes", set->totals.lost_images);
	json_number(json, "lost_fault_records", set->totals.lost_fault_records);
	json_number(json, "unfinished_recordings", set->totals.unfinished_recordings);
	json_end_object(json);
}

static int by_run(const void *left, const void *right)
{
	return COMPARE(((const struct run_outline *)left)->run,
		       ((const struct run_outline *)right)->run);
}

void chrome_print(FILE *output, const struct trace_set *set)
{
	struct tree_row *rows = process_tree_rows(set);
	struct run_outline *outlines = runs_outline(rows);
	yajl_gen json = json_open(output);
	struct exporter exporter = {
		.writer.json = json,
		.set = set,
		.function_names = memory_zeroed(arrlenu(set->functions), sizeof(char *)),
		.names_runs = arrlen(outlines) > 1,
	};

	array_sort(outlines, by_run);
	json_begin_object(json, NULL);
	json_begin_array(json, "traceEvents");
	array_each(outline, outlines)
		put_run(&exporter, outline);
	json_end_array(json);
	json_string(json, "displayTimeUnit", "ns");
	put_totals(json, set);
	json_end_object(json);
	json_close(json, output);
	for (size_t index = 0; index < arrlenu(set->functions); index++)
		free(exporter.function_names[index]);
	free(exporter.function_names);
	hmfree(exporter.writer.taken_ids);
	arrfree(outlines);
	arrfree(rows);
}
