#include "collector/analysis/gate.h"
#include "formats/base/containers.h"
#include "tests/support/seeded.h"

#include <criterion/criterion.h>
#include <math.h>

enum {
	ROUNDS = 12
};

struct pair {
	struct measured_run base[ROUNDS], change[ROUNDS];
};

/* How many of the checks had this outcome, with one limit on each metric from `first` to `last`. */
static int count_outcomes(struct pair *pair, struct gate_limit first, enum metric last,
			  enum gate_outcome outcome)
{
	struct comparison comparison = { .rounds = ROUNDS,
					 .confidence = 0.95,
					 .is_complete = true };
	struct gate_limit *limits = NULL;
	struct gate_check *checks;
	int count = 0;

	arrput(comparison.commands, (struct compared_command){ .runs = pair->base });
	arrput(comparison.commands, (struct compared_command){ .runs = pair->change });
	for (; first.metric <= last; first.metric++)
		arrput(limits, first);
	checks = gate_judge(&comparison, limits);
	array_each(check, checks)
		count += check->outcome == outcome;
	arrfree(checks);
	arrfree(limits);
	arrfree(comparison.commands);
	return count;
}

static bool steady_faults_give(double base, double change, double percent,
			       enum gate_outcome outcome)
{
	struct pair pair = { 0 };

	for (int round = 0; round < ROUNDS; round++) {
		pair.base[round].figures[FIGURE_MAJOR_FAULTS] = base;
		pair.change[round].figures[FIGURE_MAJOR_FAULTS] = change;
	}
	return count_outcomes(&pair, (struct gate_limit){ METRIC_MAJOR_FAULTS, percent },
			      METRIC_MAJOR_FAULTS, outcome);
}

Test(collector_gate, small_counts_and_zeros_are_judged_exactly)
{
	cr_expect(steady_faults_give(0, 0, 0, GATE_PASSED));
	cr_expect(steady_faults_give(0, 1, 99, GATE_EXCEEDED));
	cr_expect(steady_faults_give(3, 0, 0, GATE_PASSED));
	cr_expect(steady_faults_give(10, 11, 10, GATE_PASSED));
	cr_expect(steady_faults_give(10, 11, 9.9, GATE_EXCEEDED));
}

Test(collector_gate, what_was_not_measured_never_passes)
{
	cr_expect(steady_faults_give(NAN, 1, 50, GATE_UNMEASURED));
	cr_expect(steady_faults_give(1, NAN, 50, GATE_UNMEASURED));
}

Test(collector_gate, more_limits_give_no_more_false_alarms)
{
	uint64_t seed = 1;
	int alarms = 0;

	for (int trial = 0; trial < 400; trial++) {
		struct pair pair;

		for (int round = 0; round < ROUNDS; round++) {
			for (enum figure figure = 0; figure < FIGURE_COUNT; figure++) {
				pair.base[round].figures[figure] =
					1000 + (double)seeded_below(&seed, 100);
				pair.change[round].figures[figure] =
					1000 + (double)seeded_below(&seed, 100);
			}
		}
		alarms += count_outcomes(&pair, (struct gate_limit){ METRIC_WALL, 0 },
					 METRIC_INSTRUCTIONS, GATE_EXCEEDED) > 0;
	}
	/* 10 are expected, and 65 without the wider intervals. */
	cr_expect(alarms > 0 && alarms < 25, "%d false alarms", alarms);
}
