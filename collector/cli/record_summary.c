#include "collector/cli/record_summary.h"

#include "collector/cli/command.h"
#include "collector/cli/inputs.h"
#include "collector/cli/start_up_messages.h"
#include "collector/report/text.h"

#include <unistd.h>

static void warn_of(uint64_t count, const char *one, const char *many, const char *quoted_path)
{
	if (count)
		warn_user("%s; `onset show %s` says why", format_amount(count, one, many).text,
			  quoted_path);
}

void record_warn(const struct capture *capture, const char *path)
{
	const struct module_catalog *catalog = capture_catalog(capture);
	const struct capture_counts *counts = capture_counts(capture);
	char *quoted = text_quote(path);

	if (module_catalog_notice(catalog))
		warn_user("%s", module_catalog_notice(catalog));
	if (module_catalog_unmatched(catalog))
		warn_user("--modules %s matched no module that was loaded",
			  module_catalog_unmatched(catalog));
	inputs_warn_of_coverage(module_catalog_poorly_covered(catalog),
				"calls in the rest are not recorded");
	if (capture_perf_warning(capture))
		warn_user("%s. The trace has each process's totals.",
			  capture_perf_warning(capture));
	if (capture_counter_warning(capture))
		warn_user("%s", capture_counter_warning(capture));
	warn_of(counts->lost_fault_records, "page fault record was lost",
		"page fault records were lost", quoted);
	warn_of(counts->lost_events, "event was lost", "events were lost", quoted);
	warn_of(counts->lost_images, "process was lost", "processes were lost", quoted);
	warn_of(counts->unprobed_processes, "process was not probed", "processes were not probed",
		quoted);
	warn_of(counts->untraced_modules, "module ran untraced", "modules ran untraced", quoted);
	warn_of(counts->noted_traces, "trace is incomplete", "traces are incomplete", quoted);
	free(quoted);
}

void record_warn_of_runs(const struct batch_options *batch, const struct batch_result *result)
{
	const uint64_t total = batch->repeats * arrlenu(batch->commands);

	if (result->timed_out)
		warn_user("%s after %s",
			  format_amount(result->timed_out, "run timed out", "runs timed out").text,
			  format_time_limit(batch->limits.timeout_ns).text);
	if (total > 1 && result->failed)
		warn_user("%s of %s runs failed, first: %s", format_count(result->failed).text,
			  format_count(result->finished).text,
			  batch->commands[result->first_failed_command].label);
	if (total > 1 && result->finished < total)
		warn_user("stopped after %s of %s runs", format_count(result->finished).text,
			  format_count(total).text);
	warn_of_stopping(result->killed, result->survivors);
}

void record_hint_at_buffering(const struct goal *goal)
{
	if (goal->text && !goal->wants_terminal && !isatty(STDOUT_FILENO))
		tell("the output \"%s\" is slow to appear. Many programs hold their output back "
		     "unless it goes to a terminal; --terminal gives the command one.",
		     goal->text);
}

void record_warn_of_goal(const struct batch_options *batch, const struct batch_result *result,
			 const struct capture_counts *counts)
{
	char *goal;

	if (!goal_is_set(&batch->limits.goal))
		return;
	goal = describe_goal(&batch->limits.goal);
	if (result->missed)
		warn_user("%s ended before %s%s", format_amount(result->missed, "run", "runs").text,
			  goal,
			  counts->running_processes && !batch->waits_for_all
				  ? "; --wait-all waits for the descendants that were left running"
				  : "");
	if (result->timed_out)
		record_hint_at_buffering(&batch->limits.goal);
	if (result->lost_output_errno)
		warn_user("some of the command's output could not be written: %s",
			  strerror(result->lost_output_errno));
	free(goal);
}

void record_summarise(const struct capture_counts *counts, uint32_t events, uint64_t preparation_ns,
		      const char *path)
{
	struct short_text running = { "" }, calls = { "" }, faults = { "" }, prepared = { "" };
	char *quoted = text_quote(path);

	if (counts->unsampled_traces)
		tell("sampled: kept %s of the %s seen", format_count(counts->kept_traces).text,
		     format_amount(counts->kept_traces + counts->unsampled_traces, "trace",
				   "traces")
			     .text);
	if (counts->cut_processes)
		tell("cut the first calls of %s",
		     format_amount(counts->cut_processes, "process", "processes").text);
	if (counts->running_processes)
		snprintf(running.text, sizeof(running.text), " (%.26s still running)",
			 format_count(counts->running_processes).text);
	if (events & TRACE_CALLS)
		calls = format_amount(counts->calls, "first call", "first calls");
	if (counts->faults)
		faults = format_amount(counts->faults, "page fault", "page faults");
	if (preparation_ns)
		snprintf(prepared.text, sizeof(prepared.text),
			 ", after %.16s of one-time preparation",
			 format_duration(preparation_ns).text);
	if (counts->waited_ns)
		tell("processes waited %s for one-time preparation, which the reports show as "
		     "onset's own",
		     format_duration(counts->waited_ns).text);
	tell("recorded %s%s%s%s%s%s%s; next: onset %s %s",
	     format_amount(counts->processes, "process", "processes").text, running.text,
	     !*calls.text   ? ""
	     : *faults.text ? ", "
			    : " and ",
	     calls.text, *faults.text ? " and " : "", faults.text, prepared.text,
	     events & TRACE_WAITS    ? "explain"
	     : events & TRACE_FAULTS ? "faults"
	     : counts->region_images ? "timers"
				     : "show",
	     quoted);
	free(quoted);
}
