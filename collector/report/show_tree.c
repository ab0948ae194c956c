/* Each run's process tree, one line for each image. */
#include "collector/analysis/delays.h"
#include "collector/analysis/process_tree.h"
#include "collector/analysis/summary.h"
#include "collector/report/names.h"
#include "collector/report/show.h"
#include "collector/report/table.h"
#include "collector/report/text.h"

#include <inttypes.h>

enum {
	INDENT = 3,
	MAX_DEPTH = 24, /* deeper rows are not indented further */
};

static int indent_of(const struct tree_row *row)
{
	return INDENT * (int)(row->depth < MAX_DEPTH ? row->depth : MAX_DEPTH);
}

/* A line that belongs to the row above. Frees the text. */
static void add_detail(struct table *table, const struct tree_row *row, const char *time,
		       char *text)
{
	char *prefix = memory_format(" %*s", indent_of(row) + 2, "");

	table_add_cell(table, time);
	table_end_row(table, prefix, text);
	free(prefix);
	free(text);
}

static void add_figure(struct table *table, enum certainty certainty, struct short_text figure)
{
	char *text = memory_format("%s%s", certainty == USAGE_AT_MOST ? "<" : "",
				   certainty ? figure.text : "-");

	table_add_cell(table, text);
	free(text);
}

static void add_image(struct table *table, const struct delays *delays, const struct tree_row *row)
{
	const struct trace_set *set = delays->set;
	const struct trace_image *image = row->image;
	const uint64_t delay_ns = delay_of_image(delays, image);
	const bool is_imported = image->origin == ORIGIN_IMPORTED;
	char *command = name_of_image(set, image);
	char *prefix = memory_format(" %*s", indent_of(row),
				     row->depth && !row->follows_exec ? "\\_ " : "");
	char pid[16], end[sizeof(struct short_text) + 1];

	snprintf(pid, sizeof(pid), "%" PRIu32, image->pid);
	snprintf(end, sizeof(end), " %s", is_imported ? "-" : format_end(image).text);
	table_add_cell(table, is_imported ? "-" : format_duration(image->start_ns).text);
	table_add_cell(table,
		       is_imported
			       ? "-"
			       : format_duration(image->end_ns - image->start_ns - delay_ns).text);
	add_figure(table, image->usage.cpu_certainty, format_duration(usage_cpu_ns(&image->usage)));
	add_figure(table, image->usage.peak_certainty,
		   format_size(usage_peak_bytes(&image->usage)));
	table_add_cell(table, is_imported ? "-" : pid);
	table_add_cell(table, end);
	table_add_cell(table, is_imported || image_has_calls(set, image)
				      ? format_count(image->calls.count).text
				      : "-");
	table_end_row(table, prefix, command);
	if (delay_ns)
		add_detail(table, row, "",
			   memory_format("(and %s of waiting for onset)",
					 format_duration(delay_ns).text));
	if (image->unprobed_reason)
		add_detail(table, row, "", memory_format("not probed"));
	if (image->lost_events)
		add_detail(
			table, row, "",
			memory_format("lost %s",
				      format_amount(image->lost_events, "event", "events").text));
	array_each(mark, image->marks)
		add_detail(table, row, format_duration(mark->time_ns).text,
			   memory_format("mark: %s", trace_text(set, mark->name)));
	free(prefix);
	free(command);
}

static void print_heading(FILE *output, const struct trace_set *set, uint32_t run,
			  uint64_t delay_ns, size_t columns)
{
	const uint32_t events = set->runs[run].flags;
	char *heading = memory_format("Run %" PRIu32, run);

	if (set->runs[run].weight != 1)
		text_append(&heading, ", weight ", format_count(set->runs[run].weight).text);
	if (events & (TRACE_COLD | TRACE_PARTLY_COLD))
		text_append(&heading, ", ", events & TRACE_COLD ? "cold" : "partly cold");
	fputc('\n', output);
	if (delay_ns)
		text_paragraph(output, columns, "",
			       "%s (the column \"time\" leaves out %s of waiting for onset to "
			       "prepare binaries)",
			       heading, format_duration(delay_ns).text);
	else
		text_print_wrapped(output, "", heading, columns);
	free(heading);
}

static void print_run(FILE *output, const struct delays *delays, const struct tree_row *rows,
		      size_t count, const struct show_options *options)
{
	static const struct column layout[] = {
		{ "start", 10, .spare_rank = 2 }, { "time", .width = 10 },
		{ "CPU", 10, .spare_rank = 4 },	  { "memory", 11, .spare_rank = 5 },
		{ "pid", 8, .spare_rank = 3 },	  { " end", 10, .is_left_aligned = true },
		{ "calls", 7, .spare_rank = 1 },
	};
	struct table table = { output, .line_width = options->columns };
	size_t *ends = memory_zeroed(count, sizeof(*ends)); /* of each image's lines */

	table_add_columns(&table, layout, COUNT_OF(layout));
	table_add_heading(&table, " ", "command");
	for (size_t index = 0; index < count; index++) {
		add_image(&table, delays, &rows[index]);
		ends[index] = arrlenu(table.rows);
	}
	table_fit(&table);
	for (size_t index = 0; index < count; index++) {
		table_print_rows(&table, ends[index]);
		if (options->lists_calls)
			show_calls(output, delays->set, rows[index].image, options->columns);
	}
	table_finish(&table);
	free(ends);
}

void show_tree(FILE *output, const struct trace_set *set, const struct show_options *options)
{
	struct tree_row *rows = process_tree_rows(set);
	struct delays delays = delays_find(set);

	for (size_t first = 0, end = 0; first < arrlenu(rows); first = end) {
		const uint32_t run = rows[first].image->run;

		while (end < arrlenu(rows) && rows[end].image->run == run)
			end++;
		print_heading(output, set, run, delay_of_run(&delays, run), options->columns);
		print_run(output, &delays, rows + first, end - first, options);
	}
	delays_free(&delays);
	arrfree(rows);
}
