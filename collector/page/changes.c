/* What `onset diff` finds between before and after, and whether the runs' times differ. */
#include "collector/analysis/statistics.h"
#include "collector/page/parts.h"
#include "collector/report/cause_changes.h"
#include "collector/report/difference.h"
#include "collector/report/names.h"

#include <sys/param.h>

static bool has_sample_of_times(const struct study *study)
{
	return arrlen(study->runs) >= 2 && !study->partial_runs;
}

static void put_time_ratio(yajl_gen json, const struct study studies[SIDE_COUNT])
{
	double *times[SIDE_COUNT] = { 0 };
	struct ratio ratio;

	if (!has_sample_of_times(&studies[SIDE_BASE]) ||
	    !has_sample_of_times(&studies[SIDE_CHANGE])) {
		json_null(json, "time_ratio");
		return;
	}
	for (int side = 0; side < SIDE_COUNT; side++)
		array_each(run, studies[side].runs)
			arrput(times[side], (double)MAX(run_own_time(run), 1));
	ratio = ratio_of_samples((struct sample){ times[SIDE_BASE], arrlenu(times[SIDE_BASE]) },
				 (struct sample){ times[SIDE_CHANGE], arrlenu(times[SIDE_CHANGE]) },
				 DIFFERENCE_CONFIDENCE);
	json_begin_object(json, "time_ratio");
	json_real(json, "low", ratio.low);
	json_real(json, "high", ratio.high);
	json_string(json, "verdict", verdict_text(ratio.verdict));
	json_end_object(json);
	arrfree(times[SIDE_BASE]);
	arrfree(times[SIDE_CHANGE]);
}

static void put_change(struct page_writer *writer, const void *unused, const void *row)
{
	static const char *const keys[SIDE_COUNT] = { "before", "after" };
	const struct timer_change *change = row;

	(void)unused;
	page_take_text(writer, "name",
		       name_of_region(change->group, change->name, change->activity));
	for (int side = 0; side < SIDE_COUNT; side++) {
		if (change->timers[side])
			json_real(writer->json, keys[side], change->means[side][TIMER_SELF_NS]);
		else
			json_null(writer->json, keys[side]);
	}
	if (change->noise == NOISE_UNKNOWN)
		json_null(writer->json, "is_beyond_noise");
	else
		json_bool(writer->json, "is_beyond_noise", change->noise == NOISE_BEYOND);
}

static void put_cause_change(struct page_writer *writer, const void *all, const void *row)
{
	const struct cause_change *change = row;

	page_take_text(writer, "name", name_of_cause(&change->key));
	json_string(writer->json, "state", time_state_name(change->key.state));
	page_take_text(writer, "phase", explain_phase_name(&change->key));
	json_number(writer->json, "before", change->ns[SIDE_BASE]);
	json_number(writer->json, "after", change->ns[SIDE_CHANGE]);
	if (((const struct cause_changes *)all)->knows_noise)
		json_bool(writer->json, "is_beyond_noise", change->is_beyond_noise);
	else
		json_null(writer->json, "is_beyond_noise");
}

static void put_newcomer(struct page_writer *writer, const void *unused, const void *row)
{
	static const char *const kinds[NEWCOMER_KIND_COUNT] = { "program", "library", "function" };
	const struct newcomer *newcomer = row;

	(void)unused;
	page_take_text(writer, "name", newcomer->name ? text_demangle(newcomer->name) : NULL);
	page_put_text(writer, "module", newcomer->module);
	json_string(writer->json, "kind", kinds[newcomer->kind]);
	page_put_text(writer, "doubt",
		      newcomer->doubt ? difference_reason(newcomer->doubt)->words : NULL);
}

static void put_newcomers(struct page_writer *writer, const char *key,
			  struct newcomer *const lists[SIDE_COUNT])
{
	json_begin_array(writer->json, key);
	for (int side = 0; side < SIDE_COUNT; side++)
		page_put_list(writer, NULL, lists[side], LIMIT_ROWS, put_newcomer, NULL);
	json_end_array(writer->json);
}

void page_put_changes(struct page_writer *writer, const struct study studies[SIDE_COUNT],
		      const struct difference *difference)
{
	const struct newcomers *newcomers = &difference->newcomers;

	json_begin_object(writer->json, "changes");
	put_time_ratio(writer->json, studies);
	page_put_list(writer, "causes", difference->causes.changes, LIMIT_ROWS, put_cause_change,
		      &difference->causes);
	page_put_list(writer, "regions", difference->changes, LIMIT_ROWS, put_change, NULL);
	json_bool(writer->json, "has_calls", newcomers->has_calls);
	put_newcomers(writer, "programs", newcomers->certain[NEWCOMER_PROGRAM]);
	put_newcomers(writer, "libraries", newcomers->certain[NEWCOMER_LIBRARY]);
	put_newcomers(writer, "functions", newcomers->certain[NEWCOMER_FUNCTION]);
	put_newcomers(writer, "doubtful", newcomers->doubtful);
	json_bool(writer->json, "is_partly_blind", newcomers->is_partly_blind);
	json_number(writer->json, "unnamed", newcomers->unnamed);
	json_end_object(writer->json);
}
