/* Each run's process tree, one line for each image. */
#include "collector/analysis/module_match.h"
#include "collector/analysis/process_tree.h"
#include "collector/analysis/summary.h"
#include "collector/report/names.h"
#include "collector/report/show.h"
#include "collector/report/text.h"

#include <inttypes.h>

#define ROW_FORMAT "%10s %10s %8s  %-9s %7s  "

enum {
	ROW_WIDTH = 51,
	INDENT = 3,
	MAX_DEPTH = 24, /* deeper rows are not indented further */
	MIN_COMMAND_WIDTH = 20,
};

static struct short_text format_end(const struct trace_image *image)
{
	struct short_text end = { "unknown" };

	if (image->end == END_EXIT)
		snprintf(end.text, sizeof(end.text), "exit %d", image->status);
	else if (image->end == END_SIGNAL)
		end = format_signal(image->status);
	else if (image->end == END_EXEC)
		end = (struct short_text){ "exec" };
	else if (image->end == END_RUNNING)
		end = (struct short_text){ "running" };
	return end;
}

static int indent_of(const struct tree_row *row)
{
	return INDENT * (int)(row->depth < MAX_DEPTH ? row->depth : MAX_DEPTH);
}

static void print_command(FILE *output, const struct trace_set *set, const struct tree_row *row,
			  size_t columns)
{
	const struct trace_image *image = row->image;
	const char *exe = trace_text(set, image->exe);
	const size_t used = ROW_WIDTH + (size_t)indent_of(row);
	char *command;

	if (image->origin == ORIGIN_FORK)
		command =
			memory_format("(fork of %s)", exe ? base_name(exe) : "an unknown program");
	else if (trace_next_argument(set, image->arguments, NULL))
		command = name_of_command(set, image->arguments);
	else
		command = memory_format("%s", exe ?: "(an unknown program)");
	fprintf(output, "%*s", indent_of(row), row->depth && !row->follows_exec ? "\\_ " : "");
	text_print_within(output, command,
			  columns > used + MIN_COMMAND_WIDTH ? columns - used : MIN_COMMAND_WIDTH);
	fputc('\n', output);
	free(command);
}

/* Starts a line that belongs to the row above. */
static void begin_detail(FILE *output, const struct tree_row *row, const char *time)
{
	fprintf(output, "%10s %*s", time, ROW_WIDTH - 11 + indent_of(row) + 2, "");
}

static void print_call(FILE *output, const struct trace_set *set, const struct trace_call *call)
{
	const struct trace_function *function = &set->functions[call->function];
	char *symbol = name_of_function(set, function);
	char *name = text_demangle(symbol);

	fprintf(output, "%10.3f ms   ", (double)call->time_ns / 1e6);
	text_print(output, name);
	if (function->name) {
		fputs("  [", output);
		text_print(output, base_name(trace_text(set, set->modules[function->module].path)));
		fputc(']', output);
	}
	fputc('\n', output);
	free(name);
	free(symbol);
}

static void print_row(FILE *output, const struct trace_set *set, const struct tree_row *row,
		      const struct show_options *options)
{
	const struct trace_image *image = row->image;
	char pid[16];

	snprintf(pid, sizeof(pid), "%" PRIu32, image->pid);
	fprintf(output, ROW_FORMAT, format_duration(image->start_ns).text,
		format_duration(image->end_ns - image->start_ns).text, pid, format_end(image).text,
		image_has_calls(set, image) ? format_count(image->calls.count).text : "-");
	print_command(output, set, row, options->columns);
	if (image->unprobed_reason) {
		begin_detail(output, row, "");
		fputs("not probed\n", output);
	}
	if (image->lost_events) {
		begin_detail(output, row, "");
		fprintf(output, "lost %s\n",
			format_amount(image->lost_events, "event", "events").text);
	}
	array_each(mark, image->marks) {
		begin_detail(output, row, format_duration(mark->time_ns).text);
		fputs("mark: ", output);
		text_print(output, trace_text(set, mark->name));
		fputc('\n', output);
	}
	for (struct call_reader reader = calls_read(&image->calls);
	     options->lists_calls && calls_next(&reader);)
		print_call(output, set, &reader.call);
}

static void print_heading(FILE *output, const struct trace_set *set, uint32_t run,
			  uint64_t waited_ns)
{
	fprintf(output, "\nRun %" PRIu32, run);
	if (set->runs[run].weight != 1)
		fprintf(output, ", weight %s", format_count(set->runs[run].weight).text);
	if (waited_ns)
		fprintf(output, " (its times include %s of waiting for binaries to be prepared)",
			format_duration(waited_ns).text);
	fprintf(output, "\n" ROW_FORMAT "command\n", "start", "time", "pid", "end", "calls");
}

void show_tree(FILE *output, const struct trace_set *set, const struct show_options *options)
{
	struct tree_row *rows = process_tree_rows(set);
	uint64_t *waits = summarise_waits(set);

	array_each(row, rows) {
		const uint32_t run = row->image->run;

		if (row == rows || row[-1].image->run != run)
			print_heading(output, set, run, waits[run]);
		print_row(output, set, row, options);
	}
	free(waits);
	arrfree(rows);
}
