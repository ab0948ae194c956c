/* What a set holds, and what it is known to lack. */
#include "collector/page/parts.h"
#include "collector/report/coverage_words.h"
#include "collector/report/names.h"

enum {
	NS_PER_SECOND = 1000 * 1000 * 1000
};

static void put_command(struct page_writer *writer, const struct study *study)
{
	const struct trace_set *set = study->set;
	const struct trace_run *run = study->runs ? &set->runs[study_median_run(study)->run] : NULL;
	bool has_others = false;

	array_each(outline, study->runs)
		has_others |= set->runs[outline->run].arguments != run->arguments;
	page_take_text(writer, "command", run ? name_of_command(set, run->arguments) : NULL);
	json_bool(writer->json, "has_other_commands", has_others);
	json_optional_number(writer->json, "unix_seconds", run && run->unix_time_ns,
			     run ? run->unix_time_ns / NS_PER_SECOND : 0);
}

static void put_runs(yajl_gen json, const struct study *study)
{
	uint64_t processes = 0, failed = 0, delayed = 0, cold = 0, partly_cold = 0, with_calls = 0;

	array_each(outline, study->runs) {
		const uint32_t events = study->set->runs[outline->run].flags;

		processes += outline->processes;
		failed += outline->has_failed;
		delayed += outline->delay_ns != 0;
		cold += !!(events & TRACE_COLD);
		partly_cold += !!(events & TRACE_PARTLY_COLD);
		with_calls += !!(events & TRACE_CALLS);
	}
	json_number(json, "processes", processes);
	json_begin_object(json, "runs");
	json_number(json, "timed", arrlenu(study->runs));
	json_number(json, "failed", failed);
	json_number(json, "partial", study->partial_runs);
	json_number(json, "delayed", delayed);
	json_number(json, "cold", cold);
	json_number(json, "partly_cold", partly_cold);
	json_number(json, "with_calls", with_calls);
	json_number(json, "with_faults", study->faults.summary.runs);
	json_end_object(json);
}

static void put_duration(yajl_gen json, const struct study *study)
{
	if (!study->runs) {
		json_null(json, "duration");
		return;
	}
	json_begin_object(json, "duration");
	json_number(json, "median", run_own_time(study_median_run(study)));
	json_number(json, "least", run_own_time(study->runs));
	json_number(json, "most", run_own_time(&arrlast(study->runs)));
	json_end_object(json);
}

static void put_gap(struct page_writer *writer, const void *set, const void *row)
{
	static const char *const kinds[] = {
		[GAP_LOST_EVENTS] = "lost",	 [GAP_NOT_PROBED] = "not probed",
		[GAP_NOT_TRACED] = "not traced", [GAP_LOW_COVERAGE] = "low coverage",
		[GAP_NOTE] = "incomplete",	 [GAP_UNKNOWN_KIND] = "not shown"
	};
	const struct gap *gap = row;

	json_string(writer->json, "kind", kinds[gap->kind]);
	page_put_text(writer, "path", trace_text(set, gap->path));
	if (gap->kind == GAP_LOW_COVERAGE)
		page_take_text(writer, "reason",
			       describe_low_coverage(gap->covered_bytes, gap->code_bytes));
	else
		page_put_text(writer, "reason", trace_text(set, gap->reason));
	json_number(writer->json, "images", gap->images);
	json_number(writer->json, "count", gap->count);
}

static void put_losses(yajl_gen json, const struct trace_set *set)
{
	json_begin_object(json, "lost");
	json_number(json, "events", trace_lost_events(set));
	json_number(json, "processes", set->totals.lost_images);
	json_number(json, "fault_records", set->totals.lost_fault_records);
	json_number(json, "recordings", set->totals.unfinished_recordings);
	json_end_object(json);
}

void page_put_totals(struct page_writer *writer, const struct study *study)
{
	const struct trace_set *set = study->set;
	uint64_t calls = 0, imported = 0, with_calls = 0;

	array_each(image, set->images) {
		calls += image->calls.count;
		imported += image->origin == ORIGIN_IMPORTED;
		with_calls += image_has_calls(set, image);
	}
	page_put_text(writer, "file", study->path);
	put_command(writer, study);
	put_runs(writer->json, study);
	put_duration(writer->json, study);
	json_optional_number(writer->json, "calls", with_calls, calls);
	json_number(writer->json, "imported", imported);
	json_number(writer->json, "samples", trace_samples(set));
	json_number(writer->json, "seen", trace_seen(set));
	put_losses(writer->json, set);
	page_put_list(writer, "gaps", study->gaps, LIMIT_ROWS, put_gap, set);
}
