#include "collector/report/comparison_report.h"
#include "collector/report/table.h"
#include "collector/report/text.h"
#include "formats/base/containers.h"

#include <math.h>

struct short_text format_figure(enum figure figure, double value)
{
	if (isnan(value))
		return (struct short_text){ "-" };
	if (figure <= FIGURE_SYSTEM)
		return format_duration((uint64_t)(value * 1e9));
	if (figure == FIGURE_PEAK_BYTES || figure == FIGURE_READ_BYTES)
		return format_size((uint64_t)value);
	return format_count((uint64_t)(value + 0.5));
}

static void print_figures(FILE *output, const struct compared_command *command, size_t columns)
{
	static const char *const labels[FIGURE_COUNT] = {
		"  wall time",	  "  user time",   "  system time", "  minor faults",
		"  major faults", "  peak memory", "  bytes read",  "  instructions",
	};
	static const struct column layout[] = {
		{ "", 16, .is_left_aligned = true }, { "median", .width = 13 },
		{ "mean", 13, .spare_rank = 2 },     { "deviation", 13, .spare_rank = 1 },
		{ "min", 13, .spare_rank = 3 },	     { "max", 13, .spare_rank = 4 },
	};
	struct table table = { output, .line_width = columns };

	table_add_columns(&table, layout, COUNT_OF(layout));
	table_add_heading(&table, "", "");
	for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
		const struct sample_summary *summary = &command->summaries[figure];
		const double values[] = { summary->median, summary->mean, summary->deviation,
					  summary->minimum, summary->maximum };

		table_add_cell(&table, labels[figure]);
		if (isnan(summary->median))
			table_add_cell(&table, "not measured");
		else
			for (size_t index = 0; index < COUNT_OF(values); index++)
				table_add_cell(&table, format_figure(figure, values[index]).text);
		table_end_row(&table, "", "");
	}
	table_print(&table);
}

static void print_heading(FILE *output, const struct comparison *comparison,
			  const struct compared_command *command, size_t columns)
{
	const size_t cold_runs = comparison_cold_runs(comparison, command);
	char *runs = memory_format("%s", format_amount(comparison->rounds, "run", "runs").text);

	if (comparison->wants_cold && cold_runs == comparison->rounds) {
		text_append(&runs, ", ", "cold");
	} else if (comparison->wants_cold) {
		text_append(&runs, ", ", format_count(comparison->rounds - cold_runs).text);
		text_append(&runs, " ", "of them warm or partly so");
	}
	if (comparison->shell)
		text_append(&runs, ", including the start of ", comparison->shell);
	text_paragraph(output, columns, "", "Command %td: %s  (%s)",
		       command - comparison->commands + 1, command->name, runs);
	free(runs);
}

static void print_verdict(FILE *output, const struct compared_command *command, size_t number,
			  size_t columns)
{
	const struct ratio *ratio = &command->ratio;
	struct short_text interval = { "no interval" };

	if (!isnan(ratio->low))
		snprintf(interval.text, sizeof(interval.text),
			 ratio->high < 1e3 ? "%.3f to %.3f" : "%.3g to %.3g", ratio->low,
			 ratio->high);
	text_paragraph(output, columns, "  ", "%-13s  %.3f (%s)  command %zu: %s",
		       verdict_text(ratio->verdict), ratio->estimate, interval.text, number,
		       command->name);
}

static void print_failures(FILE *output, const struct comparison *comparison, size_t columns)
{
	array_each(command, comparison->commands) {
		const size_t failed = comparison_failed_runs(comparison, command);

		if (failed)
			text_paragraph(output, columns, "  ",
				       "But command %td failed in %s of %s, and may not have done "
				       "its work.",
				       command - comparison->commands + 1,
				       format_count(failed).text,
				       format_amount(comparison->rounds, "run", "runs").text);
	}
}

void comparison_print_text(FILE *output, const struct comparison *comparison, size_t columns)
{
	const size_t count = arrlenu(comparison->commands);

	array_each(command, comparison->commands) {
		fputs(command == comparison->commands ? "" : "\n", output);
		print_heading(output, comparison, command, columns);
		print_figures(output, command, columns);
	}
	if (count < 2)
		return;
	fputc('\n', output);
	text_paragraph(output, columns, "",
		       "Wall time as a ratio to command 1, with %g%% confidence%s",
		       comparison->confidence * 100, count > 2 ? " for all together" : "");
	for (size_t index = 1; index < count; index++)
		print_verdict(output, &comparison->commands[index], index + 1, columns);
	print_failures(output, comparison, columns);
}
