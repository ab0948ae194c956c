#include "collector/analysis/import_stretches.h"
#include "collector/report/explain.h"
#include "collector/report/names.h"
#include "formats/base/containers.h"

#include <sys/param.h>

enum {
	MAX_ADVICE = 3,
	MAX_IMPORTS = 3,
	LEAST_IMPORT_PERCENT = 2,
};

static double percent_of(const struct time_report *report, uint64_t ns)
{
	return report->explanation.wall_ns ? 100 * (double)ns / (double)report->explanation.wall_ns
					   : 0;
}

static void print_heading(FILE *output, const struct time_report *report, size_t columns)
{
	const struct explanation *all = &report->explanation;
	char *command = name_of_command(report->set, all->command), *states = NULL;

	text_print_within(output, command, columns);
	fprintf(output, "\n%s", format_duration(all->wall_ns).text);
	if (all->runs > 1)
		fprintf(output, " +- %s, the mean of %s runs",
			format_duration((uint64_t)__builtin_sqrt(all->wall_variance)).text,
			format_count(all->runs).text);
	fprintf(output, ", %s%s\n", format_amount(all->processes, "process", "processes").text,
		all->cold_runs == all->runs ? ", cold" : "");
	for (enum time_state state = 0; state < STATE_COUNT; state++) {
		char *share = memory_format("%s %.0f%%", time_state_name(state),
					    percent_of(report, all->by_state[state]));

		if (percent_of(report, all->by_state[state]) > 0.5)
			text_append(&states, ", ", share);
		free(share);
	}
	text_print_wrapped(output, "", states ?: "", columns);
	free(states);
	free(command);
}

static void print_row(FILE *output, const struct time_report *report, uint64_t ns, const char *text,
		      size_t columns)
{
	const int indent =
		fprintf(output, "%10s %4.0f%%  ", format_duration(ns).text, percent_of(report, ns));

	text_print_hanging(output, indent > 0 ? (size_t)indent : 0, text, columns);
}

static void print_topics(FILE *output, const struct time_report *report, size_t rows,
			 size_t columns)
{
	uint64_t rest_ns = report->explanation.wall_ns;
	size_t shown = 0;

	fputs("\n      time share  on the critical path\n", output);
	for (; shown < rows && shown < arrlenu(report->topics); shown++) {
		const struct topic *topic = &report->topics[shown];
		char *text = explain_topic_text(report, topic);

		print_row(output, report, topic->ns, text, columns);
		rest_ns -= topic->ns;
		free(text);
	}
	if (shown < arrlenu(report->topics))
		print_row(output, report, rest_ns,
			  format_amount(arrlenu(report->topics) - shown,
					"smaller cause; --rows shows it",
					"smaller causes; --rows shows more")
				  .text,
			  columns);
}

static void print_imports(FILE *output, const struct time_report *report, size_t columns)
{
	for (size_t index = 0;
	     report->import_runs && index < arrlenu(report->imports) && index < MAX_IMPORTS;
	     index++) {
		const struct import_total *import = &report->imports[index];
		const uint64_t self_ns = import->self_ns / report->import_runs;
		char *text;

		if (percent_of(report, self_ns) < LEAST_IMPORT_PERCENT)
			return;
		if (!index)
			fputs("\n self time        of the slowest imports, in any process\n",
			      output);
		text = memory_format(import->ns > import->self_ns ? "%s (%s with its imports)"
								  : "%s",
				     import_short_name(trace_text(report->set, import->name)),
				     format_duration(import->ns / report->import_runs).text);
		print_row(output, report, self_ns, text, columns);
		free(text);
	}
}

static void print_system_calls(FILE *output, const struct time_report *report, size_t columns)
{
	const struct system_call_totals *totals = &report->system_calls;
	uint64_t count = 0, errors = 0;
	char *text, *failures = NULL;

	array_each(total, totals->names) {
		count += total->count;
		errors += total->errors;
	}
	if (!count)
		return;
	if (errors)
		failures = memory_format(", of which %s failed",
					 format_count(howmany(errors, totals->runs)).text);
	text = memory_format(
		"%s%s; --json lists them. Those of loading a program "
		"or that bypass a shared C library are not counted.",
		format_amount(howmany(count, totals->runs), "system call", "system calls").text,
		failures ?: "");
	text_print_wrapped(output, "", text, columns);
	free(failures);
	free(text);
}

static void print_advice(FILE *output, const struct time_report *report, size_t columns)
{
	if (report->advice)
		fputs("\ncould gain        by this change\n", output);
	for (size_t index = 0; index < arrlenu(report->advice) && index < MAX_ADVICE; index++) {
		char *text = explain_advice_text(report, &report->advice[index]);

		print_row(output, report, report->advice[index].gain_ns, text, columns);
		free(text);
	}
}

void explain_text(FILE *output, const struct time_report *report, size_t rows, size_t columns)
{
	struct caveat *caveats = explain_caveats(report);

	print_heading(output, report, columns);
	print_topics(output, report, rows, columns);
	print_imports(output, report, columns);
	print_advice(output, report, columns);
	if (caveats || report->system_calls.names)
		fputc('\n', output);
	print_system_calls(output, report, columns);
	array_each(caveat, caveats) {
		text_print_wrapped(output, "", caveat->text, columns);
		free(caveat->text);
	}
	arrfree(caveats);
}
