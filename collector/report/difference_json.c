#include "collector/report/cause_changes.h"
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

static void put_doubtful(yajl_gen json, const struct newcomers *newcomers)
{
	static const char *const kinds[NEWCOMER_KIND_COUNT] = { "program", "library", "function" };

	json_begin_array(json, "uncertain");
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(newcomer, newcomers->doubtful[side]) {
			json_begin_object(json, NULL);
			json_string(json, "kind", kinds[newcomer->kind]);
			json_string(json, "name", newcomer->name);
			json_string(json, "module", newcomer->module);
			json_string(json, "seen_in", side_keys[side]);
			json_string(json, "reason", difference_reason(newcomer->doubt)->words);
			json_string(json, "reason_code", difference_reason(newcomer->doubt)->code);
			json_end_object(json);
		}
	}
	json_end_array(json);
}

static void put_poorly_covered(yajl_gen json, const struct newcomers *newcomers)
{
	json_begin_array(json, "low_coverage");
	for (int side = 0; side < SIDE_COUNT; side++) {
		array_each(module, newcomers->poorly_covered[side]) {
			json_begin_object(json, NULL);
			json_string(json, "side", side_keys[side]);
			json_string(json, "module", module->path);
			json_number(json, "code_bytes", module->code_bytes);
			json_number(json, "covered_bytes", module->covered_bytes);
			json_end_object(json);
		}
	}
	json_end_array(json);
}

static void put_all_newcomers(yajl_gen json, const struct newcomers *newcomers)
{
	static const char *const keys[NEWCOMER_KIND_COUNT][SIDE_COUNT] = {
		{ "programs_left", "programs_joined" },
		{ "libraries_left", "libraries_joined" },
		{ "functions_left", "functions_joined" },
	};

	for (int kind = 0; kind < NEWCOMER_KIND_COUNT; kind++)
		for (int side = 0; side < SIDE_COUNT; side++)
			put_newcomers(json, keys[kind][side], newcomers->certain[kind][side],
				      kind == NEWCOMER_PROGRAM ? newcomers->has_processes
							       : newcomers->has_calls);
	put_doubtful(json, newcomers);
	put_poorly_covered(json, newcomers);
	json_optional_number(json, "unmatched_unnamed_functions", newcomers->has_calls,
			     newcomers->unnamed);
}

void difference_json(FILE *output, const struct difference *difference)
{
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	json_number(json, "base_runs", difference->timers[SIDE_BASE].runs);
	json_number(json, "change_runs", difference->timers[SIDE_CHANGE].runs);
	json_number(json, "base_failed_runs", difference->runs[SIDE_BASE].failed);
	json_number(json, "change_failed_runs", difference->runs[SIDE_CHANGE].failed);
	json_number(json, "base_preparation_delay_ns", difference->runs[SIDE_BASE].delay_ns);
	json_number(json, "change_preparation_delay_ns", difference->runs[SIDE_CHANGE].delay_ns);
	json_real(json, "confidence", DIFFERENCE_CONFIDENCE);
	cause_changes_json(json, &difference->causes);
	json_begin_array(json, "regions");
	array_each(change, difference->changes)
		put_change(json, change);
	json_end_array(json);
	put_all_newcomers(json, &difference->newcomers);
	json_end_object(json);
	json_close(json, output);
}
