#include "collector/report/difference.h"
#include "collector/report/json.h"

static const char *const side_keys[SIDE_COUNT] = { "base", "change" };
static const char *const figure_keys[TIMER_FIGURE_COUNT] = { "self_ns", "wall_ns", "count" };

static void put_change(yajl_gen json, const struct timer_change *change)
{
	json_begin_object(json, NULL);
	json_string(json, "group", change->group);
	json_string(json, "name", change->name);
	json_string(json, "activity", change->activity);
	for (int side = 0; side < SIDE_COUNT; side++) {
		json_begin_object(json, side_keys[side]);
		for (int figure = 0; figure < TIMER_FIGURE_COUNT; figure++)
			json_real(json, figure_keys[figure], change->means[side][figure]);
		json_end_object(json);
	}
	json_begin_object(json, "difference");
	for (int figure = 0; figure < TIMER_FIGURE_COUNT; figure++)
		json_real(json, figure_keys[figure],
			  change->means[SIDE_CHANGE][figure] - change->means[SIDE_BASE][figure]);
	json_end_object(json);
	if (change->noise == NOISE_UNKNOWN)
		json_null(json, "within_noise");
	else
		json_bool(json, "within_noise", change->noise == NOISE_WITHIN);
	json_end_object(json);
}

static void put_newcomers(yajl_gen json, const char *key, const struct newcomer *list,
			  bool is_known)
{
	if (!is_known) {
		json_null(json, key);
		return;
	}
	json_begin_array(json, key);
	array_each(newcomer, list) {
		json_begin_object(json, NULL);
		if (newcomer->name)
			json_string(json, "name", newcomer->name);
		json_string(json, "module", newcomer->module);
		json_end_object(json);
	}
	json_end_array(json);
}

void difference_json(FILE *output, const struct difference *difference)
{
	const bool has_calls = difference->has_calls;
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	json_number(json, "base_runs", difference->timers[SIDE_BASE].runs);
	json_number(json, "change_runs", difference->timers[SIDE_CHANGE].runs);
	json_real(json, "confidence", DIFFERENCE_CONFIDENCE);
	json_begin_array(json, "regions");
	array_each(change, difference->changes)
		put_change(json, change);
	json_end_array(json);
	put_newcomers(json, "functions_joined", difference->functions[SIDE_CHANGE], has_calls);
	put_newcomers(json, "functions_left", difference->functions[SIDE_BASE], has_calls);
	put_newcomers(json, "libraries_joined", difference->libraries[SIDE_CHANGE], has_calls);
	put_newcomers(json, "libraries_left", difference->libraries[SIDE_BASE], has_calls);
	json_optional_number(json, "unmatched_unnamed_functions", has_calls, difference->unnamed);
	json_end_object(json);
	json_close(json, output);
}
