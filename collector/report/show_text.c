/* The totals around the tree: programs, modules, and what is missing. */
#include "collector/analysis/run_outline.h"
#include "collector/analysis/summary.h"
#include "collector/report/coverage_words.h"
#include "collector/report/show.h"
#include "collector/report/table.h"
#include "collector/report/text.h"

#define UNKNOWN_PROGRAM "(an unknown program)"

enum {
	LONGEST_TREE = 200
};

static void print_totals(FILE *output, const struct trace_set *set, size_t columns)
{
	struct tree_row *rows = process_tree_rows(set);
	uint64_t processes = 0, calls = 0;
	struct short_text seen = { "" };

	/* Not by their last images, which a sample may have left out. */
	array_each(row, rows) {
		processes += !row->follows_exec && row->image->origin != ORIGIN_IMPORTED;
		calls += row->image->calls.count;
	}
	arrfree(rows);
	if (set->totals.unsampled_traces)
		snprintf(seen.text, sizeof(seen.text), " of %.26s seen",
			 format_count(trace_seen(set)).text);
	text_paragraph(output, columns, "", "%s, %s, %s%s, %s",
		       format_amount(arrlenu(set->runs), "run", "runs").text,
		       format_amount(processes, "process", "processes").text,
		       format_amount(trace_samples(set), "trace", "traces").text, seen.text,
		       format_amount(calls, "first call", "first calls").text);
}

static struct short_text format_time(const struct program_summary *program, uint64_t time_ns)
{
	return program->timed ? format_duration(time_ns) : (struct short_text){ "-" };
}

static void add_program(struct table *table, const struct trace_set *set,
			const struct program_summary *program)
{
	table_add_cell(table, format_count(program->execs).text);
	table_add_cell(table, format_count(program->forks).text);
	table_add_cell(table, format_count(program->failures).text);
	table_add_cell(table, format_time(program, program->time_ns.median).text);
	table_add_cell(table, format_time(program, program->time_ns.p90).text);
	table_add_cell(table, format_time(program, program->time_ns.p99).text);
	table_add_cell(table, format_time(program, program->time_ns.max).text);
	table_add_cell(table, program->counted ? format_count(program->calls.median).text : "-");
	table_end_row(table, " ", trace_text(set, program->exe) ?: UNKNOWN_PROGRAM);
}

static void print_programs(FILE *output, const struct trace_set *set, size_t columns)
{
	static const struct column layout[] = {
		{ "execs", .width = 8 },	  { "forks", 8, .spare_rank = 3 },
		{ "failed", 7, .spare_rank = 1 }, { "median", .width = 10 },
		{ "p90", 10, .spare_rank = 5 },	  { "p99", 10, .spare_rank = 6 },
		{ "max", 10, .spare_rank = 4 },	  { "calls", 8, .spare_rank = 2 },
	};
	struct table table = { output, columns, .has_paths = true };
	struct program_summary *programs = summarise_programs(set);
	const uint64_t delay_ns = runs_tally(set).delay_ns;

	fputc('\n', output);
	text_print_wrapped(output, "", "By program (--tree lists every process)", columns);
	table_add_columns(&table, layout, COUNT_OF(layout));
	table_add_heading(&table, " ", "program");
	array_each(program, programs)
		add_program(&table, set, program);
	table_print(&table);
	if (delay_ns)
		text_paragraph(output, columns, "",
			       "The times leave out %s of waiting for onset to prepare binaries.",
			       format_duration(delay_ns).text);
	arrfree(programs);
}

static void print_skipped(FILE *output, const struct trace_set *set, struct trace_tally *skipped,
			  size_t columns)
{
	struct table table = { output, .line_width = columns };

	if (!skipped)
		return;
	text_print_wrapped(output, "", "Skipped as unsafe to arm, and so never recorded:", columns);
	table_add_columns(&table, &(struct column){ "", .width = 9 }, 1);
	array_each(tally, skipped) {
		table_add_cell(&table, format_count(tally->count).text);
		table_end_row(&table, " ", trace_text(set, tally->reason) ?: "");
	}
	table_print(&table);
}

static void print_modules(FILE *output, const struct trace_set *set, size_t columns)
{
	static const struct column layout[] = { { "called", .width = 9 },
						{ "armed", 9, .spare_rank = 2 },
						{ "skipped", 9, .spare_rank = 1 },
						{ "code", 11, .spare_rank = 4 },
						{ "covered", 9, .spare_rank = 3 } };
	struct table table = { output, columns, .has_paths = true };
	uint64_t *called = summarise_called(set);
	struct trace_tally *reasons = NULL;

	fputs("\nFunctions\n", output);
	table_add_columns(&table, layout, COUNT_OF(layout));
	table_add_heading(&table, " ", "module");
	array_each(module, set->modules) {
		const uint64_t calls = called[module - set->modules];
		uint64_t skipped = 0;

		if (trace_is_imported(set, (uint32_t)(module - set->modules)))
			continue;

		array_each(tally, module->skipped) {
			skipped = saturating_add(skipped, tally->count);
			trace_tally_add(&reasons, tally->reason, tally->count);
		}
		table_add_cell(&table, module->armed || calls ? format_count(calls).text : "-");
		table_add_cell(&table, format_count(module->armed).text);
		table_add_cell(&table, format_count(skipped).text);
		table_add_cell(&table, module->coverage.code_bytes
					       ? format_size(module->coverage.code_bytes).text
					       : "-");
		table_add_cell(&table, format_coverage(&module->coverage).text);
		table_end_row(&table, " ", trace_text(set, module->path) ?: UNKNOWN_PROGRAM);
	}
	table_print(&table);
	print_skipped(output, set, reasons, columns);
	arrfree(reasons);
	free(called);
}

static void print_gap(FILE *output, const struct trace_set *set, const struct gap *gap,
		      size_t columns)
{
	static const char *const labels[] = {
		[GAP_LOST_EVENTS] = "  lost: ",	     [GAP_NOT_PROBED] = "  not probed: ",
		[GAP_NOT_TRACED] = "  not traced: ", [GAP_LOW_COVERAGE] = "  low coverage: ",
		[GAP_NOTE] = "  incomplete: ",	     [GAP_UNKNOWN_KIND] = "  not shown: "
	};
	const char *path = trace_text(set, gap->path) ?: "an unknown program";
	char *coverage = gap->kind == GAP_LOW_COVERAGE
				 ? describe_low_coverage(gap->covered_bytes, gap->code_bytes)
				 : NULL;
	struct short_text times = { "" }, count = { "" };

	if (gap->images > 1)
		snprintf(times.text, sizeof(times.text), " (%.26s times)",
			 format_count(gap->images).text);
	if (gap->count > gap->images)
		snprintf(count.text, sizeof(count.text), " (%.26s)", format_count(gap->count).text);
	if (gap->kind == GAP_LOST_EVENTS)
		text_paragraph(
			output, columns, labels[gap->kind],
			"%s%s: %s, to a full ring, a killed writer or a child without a ring", path,
			times.text, format_amount(gap->count, "event", "events").text);
	else if (gap->kind == GAP_UNKNOWN_KIND)
		text_paragraph(output, columns, labels[gap->kind],
			       "%s%s: events of the kind \"%s\", which need a later onset", path,
			       times.text, trace_text(set, gap->reason));
	else
		text_paragraph(output, columns, labels[gap->kind], "%s%s: %s%s", path, times.text,
			       coverage ?: trace_text(set, gap->reason), count.text);
	free(coverage);
}

static void print_gaps(FILE *output, const struct trace_set *set, size_t columns)
{
	const struct trace_totals *totals = &set->totals;
	struct gap *gaps = summarise_gaps(set);

	fputc('\n', output);
	text_print_wrapped(output, "",
			   gaps || totals->lost_images || totals->lost_fault_records ||
					   totals->unfinished_recordings || totals->unsampled_traces
				   ? "Missing"
				   : "Nothing was lost, and every process was probed.",
			   columns);
	if (totals->unfinished_recordings)
		text_paragraph(
			output, columns,
			"  lost: ", "the end of %s: the file was cut short, or onset was killed",
			format_amount(totals->unfinished_recordings, "recording", "recordings")
				.text);
	if (totals->lost_images)
		text_paragraph(output, columns, "  lost: ",
			       "%s that, for a time or throughout, had no ring and did not reach "
			       "the collector. Any that a parent saw is also listed as not probed",
			       format_amount(totals->lost_images, "process", "processes").text);
	if (totals->lost_fault_records)
		text_paragraph(output, columns, "  lost: ", "%s of page faults, to a full buffer",
			       format_amount(totals->lost_fault_records, "record", "records").text);
	if (totals->unsampled_traces)
		text_paragraph(
			output, columns, "  sampled: ", "%s left out",
			format_amount(totals->unsampled_traces, "trace was", "traces were").text);
	array_each(gap, gaps)
		print_gap(output, set, gap, columns);
	arrfree(gaps);
}

void show_text(FILE *output, const struct trace_set *set, const struct show_options *options)
{
	const bool is_long = !options->lists_calls && arrlen(set->images) > LONGEST_TREE;

	print_totals(output, set, options->columns);
	if (options->view == VIEW_PROGRAMS || (options->view == VIEW_BY_SIZE && is_long))
		print_programs(output, set, options->columns);
	else
		show_tree(output, set, options);
	if (set->modules)
		print_modules(output, set, options->columns);
	print_gaps(output, set, options->columns);
}
