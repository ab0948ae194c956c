#include "collector/cli/record_summary.h"

#include "collector/cli/command.h"
#include "collector/report/text.h"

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
	warn_of(counts->lost_events, "event was lost", "events were lost", quoted);
	warn_of(counts->lost_images, "process was lost", "processes were lost", quoted);
	warn_of(counts->unprobed_images, "process was not probed", "processes were not probed",
		quoted);
	warn_of(counts->untraced_modules, "module ran untraced", "modules ran untraced", quoted);
	warn_of(counts->noted_images, "trace is incomplete", "traces are incomplete", quoted);
	free(quoted);
}

void record_warn_of_runs(const struct batch_options *batch, const struct batch_result *result)
{
	const uint64_t total = batch->repeats * arrlenu(batch->commands);

	if (result->timed_out)
		warn_user("%s after %s",
			  format_amount(result->timed_out, "run timed out", "runs timed out").text,
			  format_duration(batch->timeout_ns).text);
	if (total > 1 && result->failed)
		warn_user("%s of %s runs failed, first: %s", format_count(result->failed).text,
			  format_count(result->finished).text,
			  batch->commands[result->first_failed_command].label);
	if (total > 1 && result->finished < total)
		warn_user("stopped after %s of %s runs", format_count(result->finished).text,
			  format_count(total).text);
}

void record_summarise(const struct capture_counts *counts, bool has_calls, const char *path)
{
	struct short_text running = { "" }, calls = { "" }, waited = { "" };
	char *quoted = text_quote(path);

	if (counts->running_processes)
		snprintf(running.text, sizeof(running.text), " (%.26s still running)",
			 format_count(counts->running_processes).text);
	if (has_calls)
		calls = format_amount(counts->calls, "first call", "first calls");
	if (counts->waited_ns)
		snprintf(waited.text, sizeof(waited.text), ", after %.16s of one-time preparation",
			 format_duration(counts->waited_ns).text);
	tell("recorded %s%s%s%s%s; next: onset show %s",
	     format_amount(counts->processes, "process", "processes").text, running.text,
	     has_calls ? " and " : "", calls.text, waited.text, quoted);
	free(quoted);
}
