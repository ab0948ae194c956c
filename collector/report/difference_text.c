#include "collector/analysis/module_match.h"
#include "collector/report/difference.h"
#include "collector/report/names.h"
#include "collector/report/table.h"
#include "collector/report/text.h"

#include <math.h>
#include <sys/param.h>

static double change_in(const struct timer_change *change, enum timer_figure figure)
{
	return change->means[SIDE_CHANGE][figure] - change->means[SIDE_BASE][figure];
}

static struct short_text format_change(const struct timer_change *change, enum timer_figure figure)
{
	const double step = change_in(change, figure);
	struct short_text text;

	if (figure == TIMER_COUNT)
		snprintf(text.text, sizeof(text.text), step ? "%+.6g" : "%.0f", step);
	else
		snprintf(text.text, sizeof(text.text), "%c%.20s", step < 0 ? '-' : '+',
			 format_fine_duration(fabs(step)).text);
	return text;
}

static struct short_text format_share(const struct timer_change *change, enum timer_figure figure)
{
	const double base = change->means[SIDE_BASE][figure];
	struct short_text text = { "-" };

	if (!change->timers[SIDE_BASE])
		return (struct short_text){ "new" };
	if (!change->timers[SIDE_CHANGE])
		return (struct short_text){ "gone" };
	if (base)
		snprintf(text.text, sizeof(text.text), "%+.1f%%",
			 100 * change_in(change, figure) / base);
	return text;
}

static void print_rest(FILE *output, size_t count, size_t rows, size_t columns)
{
	if (count > rows)
		text_paragraph(output, columns, "  ", "(%s more; --rows shows them)",
			       format_count(count - rows).text);
}

static void add_change(struct table *table, const struct timer_change *change)
{
	char *name = name_of_region(change->group, change->name, change->activity);

	table_add_cell(table, format_change(change, TIMER_SELF_NS).text);
	table_add_cell(table, format_share(change, TIMER_SELF_NS).text);
	table_add_cell(table, format_change(change, TIMER_WALL_NS).text);
	table_add_cell(table, format_share(change, TIMER_WALL_NS).text);
	table_add_cell(table, format_change(change, TIMER_COUNT).text);
	table_end_row(table, change->noise == NOISE_WITHIN ? "~ " : "  ", name);
	free(name);
}

static void print_changes(FILE *output, const struct difference *difference, size_t rows,
			  size_t columns)
{
	static const struct column layout[] = {
		{ "self", .width = 11 },
		{ "", .width = 8 },
		{ "total", 11, .spare_rank = 2 },
		{ "", 8, .spare_rank = 3, .title = "total in percent" },
		{ "count", 9, .spare_rank = 1 },
	};
	const struct timer_change *changes = difference->changes;
	struct table table = { output, .line_width = columns };

	text_paragraph(output, columns, "", "Change for each run, from %s to %s",
		       format_amount(difference->timers[SIDE_BASE].runs, "run", "runs").text,
		       format_amount(difference->timers[SIDE_CHANGE].runs, "run", "runs").text);
	fputc('\n', output);
	table_add_columns(&table, layout, COUNT_OF(layout));
	table_add_heading(&table, "  ", "region");
	for (size_t index = 0; index < MIN(arrlenu(changes), rows); index++)
		add_change(&table, &changes[index]);
	table_print(&table);
	print_rest(output, arrlenu(changes), rows, columns);
	fputc('\n', output);
	text_print_wrapped(
		output, "",
		changes->noise == NOISE_UNKNOWN
			? "One run cannot tell a change from noise. Record both with -r 10."
			: "~ marks a change in self time that is within the noise, at 95% for all "
			  "rows together.",
		columns);
}

static void print_newcomers(FILE *output, const struct newcomer *list, const char *one,
			    const char *many, size_t rows, size_t columns)
{
	if (list)
		fprintf(output, "\n%s\n", format_amount(arrlenu(list), one, many).text);
	for (size_t index = 0; index < MIN(arrlenu(list), rows); index++) {
		char *name = text_demangle(list[index].name ?: "");
		char *line =
			*name ? memory_format("  %s  [%s]", name, base_name(list[index].module))
			      : memory_format("  %s", list[index].module);

		text_print_within(output, line, columns);
		fputc('\n', output);
		free(line);
		free(name);
	}
	print_rest(output, arrlenu(list), rows, columns);
}

void difference_text(FILE *output, const struct difference *difference, size_t rows, size_t columns)
{
	struct newcomer *const *functions = difference->functions, *const *libraries =
									   difference->libraries;

	if (difference->changes)
		print_changes(output, difference, rows, columns);
	else
		fputs("Neither trace has regions.\n", output);
	if (!difference->has_calls)
		return;
	print_newcomers(output, libraries[SIDE_CHANGE], "library joined start-up",
			"libraries joined start-up", rows, columns);
	print_newcomers(output, libraries[SIDE_BASE], "library left start-up",
			"libraries left start-up", rows, columns);
	print_newcomers(output, functions[SIDE_CHANGE], "function joined start-up",
			"functions joined start-up", rows, columns);
	print_newcomers(output, functions[SIDE_BASE], "function left start-up",
			"functions left start-up", rows, columns);
	if (difference->unnamed) {
		fputc('\n', output);
		text_paragraph(
			output, columns, "", "%s no name, and no match in the other trace.",
			format_amount(difference->unnamed, "function has", "functions have").text);
	} else if (!functions[SIDE_BASE] && !functions[SIDE_CHANGE]) {
		fputs("\nBoth call the same functions.\n", output);
	}
}
