/* The totals around the tree: programs, modules, and what is missing. */
#include "collector/analysis/summary.h"
#include "collector/report/show.h"
#include "collector/report/text.h"

#define PROGRAM_FORMAT "%8s %8s %7s %10s %10s %10s %10s %8s  "
#define MODULE_FORMAT "%9s %9s %9s  "

enum {
	LONGEST_TREE = 200
};

static void print_line(FILE *output, const char *text)
{
	text_print(output, text ?: "(an unknown program)");
	fputc('\n', output);
}

static void print_totals(FILE *output, const struct trace_set *set)
{
	uint64_t processes = 0, calls = 0;

	array_each(image, set->images) {
		processes += image->end != END_EXEC;
		calls += image->calls.count;
	}
	fprintf(output, "%s, %s, %s", format_amount(arrlenu(set->runs), "run", "runs").text,
		format_amount(processes, "process", "processes").text,
		format_amount(trace_samples(set), "trace", "traces").text);
	if (set->totals.unsampled_traces)
		fprintf(output, " of %s seen",
			format_count(
				saturating_add(trace_samples(set), set->totals.unsampled_traces))
				.text);
	fprintf(output, ", %s\n", format_amount(calls, "first call", "first calls").text);
}

static struct short_text format_time(const struct program_summary *program, uint64_t time_ns)
{
	return program->timed ? format_duration(time_ns) : (struct short_text){ "-" };
}

static void print_programs(FILE *output, const struct trace_set *set)
{
	struct program_summary *programs = summarise_programs(set);
	uint64_t *waits = summarise_waits(set);
	uint64_t delayed_runs = 0;

	fprintf(output, "\nBy program (--tree lists every process)\n" PROGRAM_FORMAT "program\n",
		"execs", "forks", "failed", "median", "p90", "p99", "max", "calls");
	array_each(program, programs) {
		fprintf(output, PROGRAM_FORMAT, format_count(program->execs).text,
			format_count(program->forks).text, format_count(program->failures).text,
			format_time(program, program->time_ns.median).text,
			format_time(program, program->time_ns.p90).text,
			format_time(program, program->time_ns.p99).text,
			format_time(program, program->time_ns.max).text,
			program->counted ? format_count(program->calls.median).text : "-");
		print_line(output, trace_text(set, program->exe));
	}
	for (size_t run = 0; run < arrlenu(set->runs); run++)
		delayed_runs += waits[run] != 0;
	if (delayed_runs)
		fprintf(output, "The times of %s include waiting for binaries to be prepared.\n",
			format_amount(delayed_runs, "run", "runs").text);
	free(waits);
	arrfree(programs);
}

static void print_skipped(FILE *output, const struct trace_set *set, struct trace_tally *skipped)
{
	if (skipped)
		fputs("Skipped as unsafe to arm, and so never recorded:\n", output);
	array_each(tally, skipped) {
		fprintf(output, "%9s  ", format_count(tally->count).text);
		print_line(output, trace_text(set, tally->reason));
	}
}

static void print_modules(FILE *output, const struct trace_set *set)
{
	uint64_t *called = summarise_called(set);
	struct trace_tally *reasons = NULL;

	fprintf(output, "\nFunctions\n" MODULE_FORMAT "module\n", "called", "armed", "skipped");
	array_each(module, set->modules) {
		uint64_t skipped = 0;

		array_each(tally, module->skipped) {
			skipped = saturating_add(skipped, tally->count);
			trace_tally_add(&reasons, tally->reason, tally->count);
		}
		fprintf(output, MODULE_FORMAT,
			module->armed ? format_count(called[module - set->modules]).text : "-",
			format_count(module->armed).text, format_count(skipped).text);
		print_line(output, trace_text(set, module->path));
	}
	print_skipped(output, set, reasons);
	arrfree(reasons);
	free(called);
}

static void print_gap(FILE *output, const struct trace_set *set, const struct gap *gap)
{
	static const char *const labels[] = { [GAP_LOST_EVENTS] = "lost",
					      [GAP_NOT_PROBED] = "not probed",
					      [GAP_NOT_TRACED] = "not traced",
					      [GAP_NOTE] = "incomplete" };

	fprintf(output, "  %s: ", labels[gap->kind]);
	text_print(output, trace_text(set, gap->subject) ?: "an unknown program");
	if (gap->images > 1)
		fprintf(output, " (%s times)", format_count(gap->images).text);
	fputs(": ", output);
	if (gap->kind == GAP_LOST_EVENTS) {
		fprintf(output, "%s, to a full ring, a killed writer or a child without a ring\n",
			format_amount(gap->count, "event", "events").text);
		return;
	}
	text_print(output, trace_text(set, gap->reason));
	if (gap->count > gap->images)
		fprintf(output, " (%s)", format_count(gap->count).text);
	fputc('\n', output);
}

static void print_gaps(FILE *output, const struct trace_set *set)
{
	const struct trace_totals *totals = &set->totals;
	struct gap *gaps = summarise_gaps(set);

	fputs(gaps || totals->lost_images || totals->unfinished_recordings
		      ? "\nMissing\n"
		      : "\nNothing was lost, and every process was probed.\n",
	      output);
	if (totals->unfinished_recordings)
		fprintf(output,
			"  lost: the end of %s: the file was cut short, or onset was killed\n",
			format_amount(totals->unfinished_recordings, "recording", "recordings")
				.text);
	if (totals->lost_images)
		fprintf(output,
			"  lost: %s that could neither get a ring nor reach the collector\n",
			format_amount(totals->lost_images, "process", "processes").text);
	array_each(gap, gaps)
		print_gap(output, set, gap);
	arrfree(gaps);
}

void show_text(FILE *output, const struct trace_set *set, const struct show_options *options)
{
	const bool is_long = !options->lists_calls && arrlen(set->images) > LONGEST_TREE;

	print_totals(output, set);
	if (options->view == VIEW_PROGRAMS || (options->view == VIEW_BY_SIZE && is_long))
		print_programs(output, set);
	else
		show_tree(output, set, options);
	if (set->modules)
		print_modules(output, set);
	print_gaps(output, set);
}
