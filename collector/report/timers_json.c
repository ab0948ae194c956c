#include "collector/analysis/run_outline.h"
#include "collector/analysis/statistics.h"
#include "collector/report/json.h"
#include "collector/report/names.h"
#include "collector/report/timers.h"

static void put_spread(yajl_gen json, const char *key, const struct timers *timers,
		       const struct timer *region, enum timer_figure figure)
{
	const struct sample_summary summary = timer_spread(timers, region, figure);

	json_begin_object(json, key);
	json_real(json, "mean", summary.mean);
	json_real(json, "stddev", summary.deviation);
	json_real(json, "min", summary.minimum);
	json_real(json, "max", summary.maximum);
	json_end_object(json);
}

static void put_region(yajl_gen json, const struct timer_report *report, const struct timer *region)
{
	const struct trace_set *set = report->set;
	const struct trace_label label = timer_label(set, region->region);

	json_begin_object(json, NULL);
	json_string(json, "group", trace_text(set, label.group));
	json_string(json, "name", trace_text(set, label.name));
	json_string(json, "description", trace_text(set, label.description));
	json_string(json, "group_description", trace_text(set, label.group_description));
	json_number(json, "count", region->figures[TIMER_COUNT]);
	json_number(json, "wall_ns", region->figures[TIMER_WALL_NS]);
	json_number(json, "self_ns", region->figures[TIMER_SELF_NS]);
	for (int index = 0; index < COUNTER_COUNT; index++)
		json_optional_signed(json, region_events.value_names[index],
				     region->counters.measured & 1 << index,
				     (int64_t)region->counters.values[index]);
	json_begin_object(json, "activities_ns");
	array_each(activity, region->activities)
		json_number(json, trace_text(set, set->labels[activity->kind].name),
			    activity->figures[TIMER_SELF_NS]);
	json_end_object(json);
	json_number(json, "left_open", region->left_open);
	json_number(json, "uncounted", timer_uncounted(region));
	put_spread(json, "self_ns_per_run", report->timers, region, TIMER_SELF_NS);
	put_spread(json, "wall_ns_per_run", report->timers, region, TIMER_WALL_NS);
	json_end_object(json);
}

void timers_json(FILE *output, const struct timer_report *report)
{
	const struct run_tally runs = runs_tally(report->set);
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	json_number(json, "runs", report->timers->runs);
	json_number(json, "failed_runs", runs.failed);
	json_number(json, "preparation_delay_ns", runs.delay_ns);
	json_number(json, "self_ns", report->timers->self_ns);
	json_number(json, "lost_events", trace_lost_events(report->set));
	json_begin_array(json, "regions");
	for (size_t index = 0; index < report->shown; index++)
		put_region(json, report, &report->timers->regions[index]);
	json_end_array(json);
	json_end_object(json);
	json_close(json, output);
}
