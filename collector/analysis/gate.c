#include "collector/analysis/gate.h"

#include "formats/base/containers.h"

#include <math.h>

const struct metric_facts metrics[METRIC_COUNT] = {
	{ "wall", "wall time", FIGURE_WALL, 1e-9 },
	{ "cpu", "CPU time", FIGURE_USER, 1e-6 },
	{ "minor-faults", "count of minor faults", FIGURE_MINOR_FAULTS, 1 },
	{ "major-faults", "count of major faults", FIGURE_MAJOR_FAULTS, 1 },
	{ "max-rss", "peak memory", FIGURE_PEAK_BYTES, 4096 },
	{ "read-bytes", "amount read from disk", FIGURE_READ_BYTES, 4096 },
	{ "instructions", "count of instructions", FIGURE_INSTRUCTIONS, 1 },
};

/* A metric in every round. */
struct readings {
	double *values; /* an array, which is empty if any run lacks the figure */
	double median;
};

static struct readings readings_of(const struct compared_command *command, size_t rounds,
				   enum metric metric)
{
	struct readings readings = { 0 };

	for (const struct measured_run *run = command->runs; run < command->runs + rounds; run++) {
		const double value = run->figures[metrics[metric].figure] +
				     (metric == METRIC_CPU ? run->figures[FIGURE_SYSTEM] : 0);

		if (isnan(value)) {
			arrfree(readings.values);
			break;
		}
		arrput(readings.values, value);
	}
	readings.median =
		sample_summarise((struct sample){ readings.values, arrlenu(readings.values) })
			.median;
	/* A ratio needs positive values. Adding a step to all would shrink that of small counts. */
	array_each(value, readings.values)
		*value = *value > 0 ? *value : metrics[metric].step / 2;
	return readings;
}

static enum gate_outcome outcome_of(const struct ratio *ratio, double percent)
{
	/* Counts can meet a limit exactly, and the logarithms' rounding must not decide that. */
	const double limit = percent + 1e-9;

	if (isnan(ratio->estimate))
		return GATE_UNMEASURED;
	if (ratio->verdict == VERDICT_SLOWER && ratio_as_percent(ratio->estimate) > limit)
		return GATE_EXCEEDED;
	return ratio_as_percent(ratio->high) > limit ? GATE_DOUBTFUL : GATE_PASSED;
}

struct gate_check *gate_judge(const struct comparison *comparison, const struct gate_limit *limits)
{
	const size_t count = arrlenu(comparison->commands);
	const double confidence =
		confidence_of_each(comparison->confidence, (count - 1) * arrlenu(limits));
	struct gate_check *checks = NULL;

	if (!comparison->is_complete)
		return NULL;
	array_each(limit, limits) {
		struct readings base =
			readings_of(comparison->commands, comparison->rounds, limit->metric);

		for (size_t index = 1; index < count; index++) {
			const struct compared_command *command = &comparison->commands[index];
			struct readings own =
				readings_of(command, comparison->rounds, limit->metric);
			const struct ratio ratio = ratio_of_pairs(
				(struct sample){ base.values, arrlenu(base.values) },
				(struct sample){ own.values, arrlenu(own.values) }, confidence);

			arrput(checks, ((struct gate_check){ command, *limit,
							     outcome_of(&ratio, limit->percent),
							     ratio, base.median, own.median }));
			arrfree(own.values);
		}
		arrfree(base.values);
	}
	return checks;
}
