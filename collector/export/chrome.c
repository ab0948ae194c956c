#include "collector/export/chrome.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"
#include "collector/analysis/module_match.h"
#include "collector/analysis/run_outline.h"
#include "collector/export/chrome_streams.h"
#include "collector/report/faults.h"
#include "collector/report/names.h"

#include "collector/report/trace_json.h"
#include <inttypes.h>

#define PROCESS_CATEGORY "process"

/* What the images of one process share. */
struct process {
	struct chrome_process tracks;
	const struct trace_image *last_image;
};

struct exporter {
	struct chrome_writer writer;
	struct chrome_streams streams;
	const struct trace_set *set;
	struct delays delays;
	bool names_runs;
	uint64_t named_processes;
};

static void put_image(struct exporter *exporter, const struct process *process,
		      const struct trace_image *image)
{
	const struct trace_set *set = exporter->set;
	const uint64_t delay_ns = delay_of_image(&exporter->delays, image);
	yajl_gen json = exporter->writer.json;
	char *name = name_of_image(set, image);

	chrome_begin_slice(&exporter->writer, process->tracks.own, PROCESS_CATEGORY, name,
			   image->start_ns, image->end_ns);
	json_number(json, "run", image->run);
	json_number(json, "pid", image->pid);
	json_optional_number(json, "ppid", image->ppid, image->ppid);
	json_string(json, "exe", trace_text(set, image->exe));
	json_string(json, "end", format_end(image).text);
	if (image->unprobed_reason)
		json_reason(json, "unprobed_reason", set, image->unprobed_reason);
	if (image->lost_events)
		json_number(json, "lost_events", image->lost_events);
	if (image->waited_ns)
		json_number(json, "preparation_wait_ns", image->waited_ns);
	if (delay_ns)
		json_number(json, "preparation_delay_ns", delay_ns);
	chrome_end_event(&exporter->writer);
	free(name);
}

static void put_phases(struct exporter *exporter, const struct process *process,
		       const struct trace_image *image)
{
	const struct trace_set *set = exporter->set;
	struct image_phase *phases = image_phases(image);

	array_each(phase, phases) {
		char *name = faults_phase_name(set, &(struct phase_row){ .phase = phase->phase });

		chrome_begin_slice(&exporter->writer, process->tracks.own, "phase", name,
				   phase->start_ns, phase->end_ns);
		chrome_end_event(&exporter->writer);
		free(name);
	}
	arrfree(phases);
}

/*
 * The arrow from a parent to its child needs a slice at each end, and some viewers drop an arrow
 * that takes no time. So the parent gets a slice of one nanosecond.
 */
static void put_child_image(struct exporter *exporter, const struct process *parent,
			    const struct process *child)
{
	struct chrome_writer *writer = &exporter->writer;
	const struct trace_image *image = child->last_image;
	const uint64_t from_ns = image->start_ns - (image->start_ns != 0);

	chrome_begin_slice(writer, parent->tracks.own, PROCESS_CATEGORY, "starts a child", from_ns,
			   image->start_ns);
	json_number(writer->json, "child_pid", image->pid);
	chrome_end_event(writer);
	put_image(exporter, child, image);
	chrome_link(writer, PROCESS_CATEGORY, parent->tracks.own, from_ns, child->tracks.own,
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

	chrome_name_process(&exporter->writer, process->tracks.own.pid, name,
			    exporter->named_processes++);
	chrome_name_track(&exporter->writer, process->tracks.own, "process", POSITION_PROCESS);
	chrome_process_free(&process->tracks);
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
			process->tracks.own.pid = process->tracks.own.tid =
				chrome_claim_id(&exporter->writer, row->image->pid);
		if (row->depth && !row->follows_exec)
			put_child_image(exporter, &processes[process_of_row[origins[index]]],
					process);
		else
			put_image(exporter, process, row->image);
		put_phases(exporter, process, row->image);
		chrome_put_streams(&exporter->streams, &process->tracks, row->image);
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
	json_unknown_kinds(json, set);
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
	struct run_outline *outlines = runs_outline(set, rows);
	yajl_gen json = json_open(output);
	struct exporter exporter = {
		.writer.json = json,
		.set = set,
		.streams = { .writer = &exporter.writer, .set = set },
		.delays = delays_find(set),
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
	chrome_streams_free(&exporter.streams);
	delays_free(&exporter.delays);
	hmfree(exporter.writer.taken_ids);
	arrfree(outlines);
	arrfree(rows);
}
