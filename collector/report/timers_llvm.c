/* The layouts of clang's -ftime-report and -ftime-report-json. */
#include "collector/report/json.h"
#include "collector/report/text.h"
#include "collector/report/timers.h"

#include <inttypes.h>

#define RULE "===-------------------------------------------------------------------------===\n"

enum {
	PAGE_WIDTH = 80
};

enum column {
	COLUMN_USER,
	COLUMN_SYSTEM,
	COLUMN_PROCESS,
	COLUMN_WALL,
	COLUMN_MEMORY,
	COLUMN_INSTRUCTIONS,
	COLUMN_COUNT,
};

struct row {
	struct trace_label label;
	uint32_t measured;
	int64_t cells[COLUMN_COUNT]; /* the times are nanoseconds */
};

static int by_group_and_time(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->label.group, b->label.group) ?:
	       COMPARE(b->cells[COLUMN_WALL], a->cells[COLUMN_WALL]) ?: COMPARE(a->label.name, b->label.name);
}

/* Like LLVM, it leaves out what was never started. */
static struct row *list_rows(const struct timer_report *report)
{
	struct row *rows = NULL;

	for (size_t index = 0; index < report->shown; index++) {
		const struct timer *region = &report->timers->regions[index];
		const uint64_t *values = region->counters.values;
		const struct row row = {
			timer_label(report->set, region->region),
			region->counters.measured,
			{ (int64_t)values[COUNTER_USER_NS], (int64_t)values[COUNTER_SYSTEM_NS],
			  (int64_t)(values[COUNTER_USER_NS] + values[COUNTER_SYSTEM_NS]),
			  (int64_t)region->figures[TIMER_WALL_NS], (int64_t)values[COUNTER_MEMORY],
			  (int64_t)values[COUNTER_INSTRUCTIONS] },
		};

		if (region->figures[TIMER_COUNT])
			arrput(rows, row);
	}
	array_sort(rows, by_group_and_time);
	return rows;
}

static bool is_measured(const struct row *row, enum column column)
{
	return column == COLUMN_WALL ||
	       row->measured & 1 << (column == COLUMN_MEMORY	     ? COUNTER_MEMORY
				     : column == COLUMN_INSTRUCTIONS ? COUNTER_INSTRUCTIONS
								     : COUNTER_USER_NS);
}

static void print_row(FILE *output, const struct row *row, const struct row *total,
		      const char *name)
{
	for (enum column column = 0; column < COLUMN_COUNT; column++) {
		const double value = (double)row->cells[column], sum = (double)total->cells[column];

		if (column == COLUMN_MEMORY)
			fputs("  ", output);
		if (!total->cells[column] && column != COLUMN_WALL)
			continue;
		if (column > COLUMN_WALL && is_measured(row, column))
			fprintf(output, "%9" PRId64 "  ", row->cells[column]);
		else if (column > COLUMN_WALL)
			fputs("    -----  ", output);
		else if (sum < 100 || !is_measured(row, column))
			fputs("        -----     ", output);
		else
			fprintf(output, "  %7.4f (%5.1f%%)", value / 1e9, 100 * value / sum);
	}
	text_print(output, name);
	fputc('\n', output);
}

static void print_heading(FILE *output, const char *title, const struct row *total, bool has_group)
{
	static const char *const headings[COLUMN_COUNT] = {
		"   ---User Time---", "   --System Time--", "   --User+System--",
		"   ---Wall Time---", "  ---Mem---",	    "  ---Instr---"
	};
	const size_t width = text_width(title);
	char cpu[32] = "-----";

	fprintf(output, RULE "%*s", width < PAGE_WIDTH ? (int)(PAGE_WIDTH - width) / 2 : 0, "");
	text_print(output, title);
	fputs("\n" RULE, output);
	if (is_measured(total, COLUMN_PROCESS))
		snprintf(cpu, sizeof(cpu), "%5.4f", (double)total->cells[COLUMN_PROCESS] / 1e9);
	if (has_group)
		fprintf(output, "  Total Execution Time: %s seconds (%5.4f wall clock)\n", cpu,
			(double)total->cells[COLUMN_WALL] / 1e9);
	fputc('\n', output);
	for (enum column column = 0; column < COLUMN_COUNT; column++)
		if (total->cells[column] || column == COLUMN_WALL)
			fputs(headings[column], output);
	fputs("  --- Name ---\n", output);
}

static void print_group(FILE *output, const struct trace_set *set, const struct row *first,
			const struct row *end)
{
	const text_id group = first->label.group;
	text_id title = NO_TEXT;
	struct row total = { 0 };

	for (const struct row *row = first; row < end; row++) {
		title = title ?: row->label.group_description;
		total.measured |= row->measured;
		for (enum column column = 0; column < COLUMN_COUNT; column++)
			total.cells[column] = (int64_t)((uint64_t)total.cells[column] +
							(uint64_t)row->cells[column]);
	}
	print_heading(output,
		      group ? trace_text(set, title ?: group) : "Miscellaneous Ungrouped Timers",
		      &total, group);
	for (const struct row *row = first; row < end; row++)
		print_row(output, row, &total,
			  trace_text(set, row->label.description ?: row->label.name));
	print_row(output, &total, &total, "Total");
	fputc('\n', output);
}

void timers_llvm_table(FILE *output, const struct timer_report *report)
{
	struct row *rows = list_rows(report);

	for (size_t first = 0, end = 0; first < arrlenu(rows); first = end) {
		while (end < arrlenu(rows) && rows[end].label.group == rows[first].label.group)
			end++;
		print_group(output, report->set, rows + first, rows + end);
	}
	arrfree(rows);
}

void timers_llvm_json(FILE *output, const struct timer_report *report)
{
	static const struct {
		enum column column;
		const char *key;
	} fields[] = { { COLUMN_WALL, "wall" },
		       { COLUMN_USER, "user" },
		       { COLUMN_SYSTEM, "sys" },
		       { COLUMN_MEMORY, "mem" },
		       { COLUMN_INSTRUCTIONS, "instr" } };
	struct row *rows = list_rows(report);
	const char *separator = "";

	fputc('{', output);
	array_each(row, rows) {
		for (size_t index = 0; index < COUNT_OF(fields); index++) {
			const enum column column = fields[index].column;
			char *key;

			if (!is_measured(row, column) ||
			    (column > COLUMN_WALL && !row->cells[column]))
				continue;
			key = memory_format("time.%s.%s.%s",
					    trace_text(report->set, row->label.group) ?: "misc",
					    trace_text(report->set, row->label.name),
					    fields[index].key);
			fprintf(output, "%s\n\t", separator);
			json_print_string(output, key);
			fprintf(output, ": %.16e",
				(double)row->cells[column] / (column > COLUMN_WALL ? 1 : 1e9));
			separator = ",";
			free(key);
		}
	}
	fputs("\n}\n", output);
	arrfree(rows);
}
