#include "collector/analysis/module_match.h"
#include "collector/report/cause_changes.h"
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

static const char *const side_names[SIDE_COUNT] = { "base", "change" };

static struct short_text format_newcomers(size_t count, enum newcomer_kind kind)
{
	static const char *const nouns[NEWCOMER_KIND_COUNT][2] = { { "program", "programs" },
								   { "library", "libraries" },
								   { "function", "functions" } };

	return format_amount(count, nouns[kind][0], nouns[kind][1]);
}

static void print_names(FILE *output, const struct newcomer *list, size_t rows, size_t columns)
{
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

static void print_certain(FILE *output, const struct newcomers *newcomers, size_t rows,
			  size_t columns)
{
	for (int kind = 0; kind < NEWCOMER_KIND_COUNT; kind++) {
		for (int side = SIDE_CHANGE; side >= SIDE_BASE; side--) {
			const struct newcomer *list = newcomers->certain[kind][side];

			if (!list)
				continue;
			fprintf(output, "\n%s %s start-up\n",
				format_newcomers(arrlenu(list), kind).text,
				side == SIDE_CHANGE ? "joined" : "left");
			print_names(output, list, rows, columns);
		}
	}
}

/* Of one side, kind and doubt. */
static void print_doubtful_group(FILE *output, const struct newcomer *list, enum side side,
				 size_t rows, size_t columns)
{
	/* Where the other trace was blind to them, their names would tell nothing of the change. */
	const bool has_names = list->kind == NEWCOMER_PROGRAM || list->doubt <= DOUBT_INCOMPLETE;

	fputc('\n', output);
	text_paragraph(output, columns, "",
		       "Cannot tell for %s seen only in the %s, since the %s %s%s",
		       format_newcomers(arrlenu(list), list->kind).text, side_names[side],
		       side_names[!side], difference_reason(list->doubt)->words,
		       has_names ? ":" : ". --json has the names.");
	if (has_names)
		print_names(output, list, rows, columns);
}

static void print_doubtful(FILE *output, const struct newcomer *all, enum side side, size_t rows,
			   size_t columns)
{
	struct newcomer *groups[NEWCOMER_KIND_COUNT][DOUBT_COUNT] = { 0 };

	array_each(newcomer, all)
		arrput(groups[newcomer->kind][newcomer->doubt], *newcomer);
	for (int kind = 0; kind < NEWCOMER_KIND_COUNT; kind++) {
		for (int doubt = 0; doubt < DOUBT_COUNT; doubt++) {
			if (groups[kind][doubt])
				print_doubtful_group(output, groups[kind][doubt], side, rows,
						     columns);
			arrfree(groups[kind][doubt]);
		}
	}
}

static void print_newcomers(FILE *output, const struct newcomers *newcomers, size_t rows,
			    size_t columns)
{
	struct newcomer *const *functions = newcomers->certain[NEWCOMER_FUNCTION];
	const bool is_sure = !newcomers->is_partly_blind && !newcomers->doubtful[SIDE_BASE] &&
			     !newcomers->doubtful[SIDE_CHANGE];

	print_certain(output, newcomers, rows, columns);
	for (int side = SIDE_CHANGE; side >= SIDE_BASE; side--)
		print_doubtful(output, newcomers->doubtful[side], side, rows, columns);
	if (newcomers->unnamed) {
		fputc('\n', output);
		text_paragraph(
			output, columns, "", "%s no name, and no match in the other trace.",
			format_amount(newcomers->unnamed, "function has", "functions have").text);
	} else if (newcomers->has_calls && !functions[SIDE_BASE] && !functions[SIDE_CHANGE]) {
		fputc('\n', output);
		text_print_wrapped(
			output, "",
			is_sure ? "Both call the same functions."
				: "Of the functions that both could see, both call the same.",
			columns);
	}
}

static void print_failures(FILE *output, const struct run_tally runs[SIDE_COUNT], size_t columns)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!runs[side].failed)
			continue;
		text_paragraph(
			output, columns, "",
			"The %s failed in %s of %s, which may be the cause of any difference.",
			side_names[side], format_count(runs[side].failed).text,
			format_amount(runs[side].all, "run", "runs").text);
		fputc('\n', output);
	}
}

static void print_delays(FILE *output, const struct difference *difference, size_t columns)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (!difference->timers[side].is_delayed)
			continue;
		text_paragraph(output, columns, "",
			       "The %s waited %s for onset to prepare binaries, which is left out.",
			       side_names[side],
			       format_duration(difference->runs[side].delay_ns).text);
		fputc('\n', output);
	}
}

void difference_text(FILE *output, const struct difference *difference, size_t rows, size_t columns)
{
	print_failures(output, difference->runs, columns);
	print_delays(output, difference, columns);
	if (difference->causes.is_recorded)
		cause_changes_text(output, &difference->causes, rows, columns);
	if (difference->causes.is_recorded && difference->changes)
		fputc('\n', output);
	if (difference->changes)
		print_changes(output, difference, rows, columns);
	else if (!difference->causes.is_recorded)
		fputs("Neither trace has regions.\n", output);
	print_newcomers(output, &difference->newcomers, rows, columns);
}
