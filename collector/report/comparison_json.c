#include "collector/report/comparison_report.h"
#include "collector/report/json.h"
#include "formats/base/containers.h"

#include <math.h>

static void put_figures(yajl_gen json, const char *key, const struct compared_command *command,
			size_t rounds, enum figure figure)
{
	json_begin_array(json, key);
	for (size_t round = 0; round < rounds; round++) {
		const double value = command->runs[round].figures[figure];

		if (figure <= FIGURE_SYSTEM || isnan(value))
			json_real(json, NULL, value);
		else
			json_number(json, NULL, (uint64_t)value);
	}
	json_end_array(json);
}

static void put_hyperfine_fields(yajl_gen json, const struct compared_command *command,
				 size_t rounds)
{
	const struct sample_summary *wall = &command->summaries[FIGURE_WALL];

	json_string(json, "command", command->name);
	json_real(json, "mean", wall->mean);
	json_real(json, "stddev", wall->deviation);
	json_real(json, "median", wall->median);
	json_real(json, "user", command->summaries[FIGURE_USER].mean);
	json_real(json, "system", command->summaries[FIGURE_SYSTEM].mean);
	json_real(json, "min", wall->minimum);
	json_real(json, "max", wall->maximum);
	put_figures(json, "times", command, rounds, FIGURE_WALL);
	json_begin_array(json, "exit_codes");
	for (size_t round = 0; round < rounds; round++)
		json_number(json, NULL, (uint64_t)command->runs[round].exit_code);
	json_end_array(json);
}

static void put_coldness(yajl_gen json, const struct compared_command *command, size_t rounds)
{
	json_begin_array(json, "cold_runs");
	for (size_t round = 0; round < rounds; round++)
		json_bool(json, NULL, command->runs[round].is_cold);
	json_end_array(json);
	json_begin_array(json, "warm_files");
	array_each(path, command->warm_files)
		json_string(json, NULL, *path);
	json_end_array(json);
}

static void put_command(yajl_gen json, const struct comparison *comparison,
			const struct compared_command *command)
{
	static const char *const keys[FIGURE_COUNT] = {
		[FIGURE_USER] = "user_times",
		"system_times",
		"minor_faults",
		"major_faults",
		"max_rss_bytes",
		"read_bytes",
		"instructions",
	};

	json_begin_object(json, NULL);
	put_hyperfine_fields(json, command, comparison->rounds);
	for (enum figure figure = FIGURE_USER; figure < FIGURE_COUNT; figure++)
		put_figures(json, keys[figure], command, comparison->rounds, figure);
	json_number(json, "failed_runs", comparison_failed_runs(comparison, command));
	json_number(json, "outliers", command->outliers.count);
	json_bool(json, "cold", comparison_cold_runs(comparison, command) == comparison->rounds);
	if (comparison->wants_cold)
		put_coldness(json, command, comparison->rounds);
	if (command != comparison->commands) {
		json_real(json, "ratio", command->ratio.estimate);
		json_real(json, "ratio_low", command->ratio.low);
		json_real(json, "ratio_high", command->ratio.high);
		json_string(json, "verdict", verdict_text(command->ratio.verdict));
	}
	json_end_object(json);
}

static void put_check(yajl_gen json, const struct comparison *comparison,
		      const struct gate_check *check)
{
	json_begin_object(json, NULL);
	json_number(json, "result", (uint64_t)(check->command - comparison->commands));
	json_string(json, "metric", metrics[check->limit.metric].name);
	json_real(json, "percent", check->limit.percent);
	json_real(json, "ratio", check->ratio.estimate);
	json_real(json, "ratio_low", check->ratio.low);
	json_real(json, "ratio_high", check->ratio.high);
	if (check->outcome == GATE_UNMEASURED)
		json_null(json, "exceeded");
	else
		json_bool(json, "exceeded", check->outcome == GATE_EXCEEDED);
	json_end_object(json);
}

void comparison_print_json(FILE *output, const struct comparison *comparison,
			   const struct gate_check *checks)
{
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	json_real(json, "confidence", comparison->confidence);
	json_string(json, "shell", comparison->shell);
	json_bool(json, "complete", comparison->is_complete);
	json_begin_array(json, "results");
	array_each(command, comparison->commands)
		put_command(json, comparison, command);
	json_end_array(json);
	json_begin_array(json, "limits");
	array_each(check, checks)
		put_check(json, comparison, check);
	json_end_array(json);
	json_end_object(json);
	json_close(json, output);
}
