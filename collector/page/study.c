#include "collector/page/study.h"

static bool has_whole_command(const struct run_outline *outline)
{
	const struct trace_image *first = outline->rows[0].image;

	for (size_t row = 0; !first->start_ns && row < outline->row_count; row++) {
		const struct trace_image *image = outline->rows[row].image;

		if (image->pid == first->pid && image->end != END_EXEC)
			return true;
	}
	return false;
}

/*
 * A run that lacks its command's own process ends with whichever process was kept, and so looks
 * faster than it was.
 */
static size_t count_partial_runs(const struct study *study)
{
	const struct trace_totals *totals = &study->set->totals;
	size_t count = 0;

	if (totals->unsampled_traces || totals->unfinished_recordings || totals->lost_images)
		array_each(outline, study->runs)
			count += !has_whole_command(outline);
	return count;
}

struct study study_make(const struct trace_set *set, const char *path)
{
	struct study study = {
		.set = set,
		.path = path,
		.rows = process_tree_rows(set),
		.programs = summarise_programs(set),
		.gaps = summarise_gaps(set),
		.functions = functions_used(set),
		.fault_maps = page_maps_of_faults(set, false),
		.major_fault_maps = page_maps_of_faults(set, true),
		.faults = { .set = set, .summary = faults_summarise(set) },
		.timers = timers_sum(set, NULL),
		.time = time_report_of(set),
		.flames = flames_build(set),
	};

	study.runs = runs_outline(set, study.rows);
	study.partial_runs = count_partial_runs(&study);
	study.call_maps = page_maps_of_calls(set, study.functions);
	study.faults.advice = faults_advise(set, &study.faults.summary);
	return study;
}

void study_free(struct study *study)
{
	arrfree(study->rows);
	arrfree(study->runs);
	arrfree(study->programs);
	arrfree(study->gaps);
	arrfree(study->functions);
	page_maps_free(study->call_maps);
	page_maps_free(study->fault_maps);
	page_maps_free(study->major_fault_maps);
	arrfree(study->faults.advice);
	fault_summary_free(study->set, &study->faults.summary);
	timers_free(&study->timers);
	time_report_free(&study->time);
	flames_free(&study->flames);
}

const struct run_outline *study_median_run(const struct study *study)
{
	return &study->runs[(arrlen(study->runs) - 1) / 2];
}
