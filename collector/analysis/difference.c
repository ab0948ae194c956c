#include "collector/analysis/difference.h"

#include "collector/analysis/statistics.h"

#include <math.h>
#include <xxhash.h>

struct numbered {
	uint64_t key;
	size_t value;
};

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return XXH3_64bits_withSeed(text ?: "", text ? strlen(text) + 1 : 0, seed);
}

static void add_timer(struct difference *difference, struct numbered **rows,
		      const struct trace_set *set, enum side side, const struct timer *timer)
{
	const struct trace_label label = timer_label(set, timer->region);
	const struct timer_change named = {
		.group = trace_text(set, label.group),
		.name = trace_text(set, label.name),
		.activity = trace_text(set, timer_label(set, timer->kind).name),
	};
	const uint64_t key =
		hash_text(hash_text(hash_text(0, named.group), named.name), named.activity);
	struct timer_change *change;

	if (!difference->changes || hmgeti(*rows, key) < 0) {
		hmput(*rows, key, arrlenu(difference->changes));
		arrput(difference->changes, named);
	}
	change = &difference->changes[hmget(*rows, key)];
	change->timers[side] = timer;
	for (int figure = 0; figure < TIMER_FIGURE_COUNT; figure++)
		change->means[side][figure] =
			(double)timer->figures[figure] / difference->timers[side].runs;
}

static void judge(const struct difference *difference, struct timer_change *change)
{
	struct sparse_sample samples[SIDE_COUNT];

	if (difference->timers[SIDE_BASE].runs < 2 || difference->timers[SIDE_CHANGE].runs < 2)
		return;
	for (int side = 0; side < SIDE_COUNT; side++)
		samples[side] =
			timer_per_run(&difference->timers[side],
				      change->timers[side] ?: &(struct timer){ 0 }, TIMER_SELF_NS);
	change->noise = ratio_of_sparse(samples[SIDE_BASE], samples[SIDE_CHANGE],
					confidence_of_each(DIFFERENCE_CONFIDENCE,
							   arrlenu(difference->changes)))
						.verdict == VERDICT_NO_DIFFERENCE
				? NOISE_WITHIN
				: NOISE_BEYOND;
	free(samples[SIDE_BASE].values);
	free(samples[SIDE_CHANGE].values);
}

static double size_of(const struct timer_change *change)
{
	return fabs(change->means[SIDE_CHANGE][TIMER_SELF_NS] -
		    change->means[SIDE_BASE][TIMER_SELF_NS]);
}

static int largest_first(const void *left, const void *right)
{
	const struct timer_change *a = left, *b = right;

	return COMPARE(size_of(b), size_of(a)) ?: strcmp(a->name ?: "", b->name ?: "") ?:
	       strcmp(a->activity ?: "", b->activity ?: "");
}

struct difference difference_find(const struct trace_set sets[SIDE_COUNT], const char *program)
{
	struct difference difference = { 0 };
	struct numbered *rows = NULL;

	for (int side = 0; side < SIDE_COUNT; side++) {
		difference.runs[side] = runs_tally(&sets[side]);
		difference.timers[side] = timers_sum(&sets[side], program);
		array_each(region, difference.timers[side].regions) {
			add_timer(&difference, &rows, &sets[side], side, region);
			array_each(activity, region->activities)
				add_timer(&difference, &rows, &sets[side], side, activity);
		}
	}
	hmfree(rows);
	array_each(change, difference.changes)
		judge(&difference, change);
	array_sort(difference.changes, largest_first);
	difference.newcomers = newcomers_find(sets, program);
	difference.causes = cause_changes_find(sets, program, DIFFERENCE_CONFIDENCE);
	return difference;
}

void difference_free(struct difference *difference)
{
	for (int side = 0; side < SIDE_COUNT; side++)
		timers_free(&difference->timers[side]);
	newcomers_free(&difference->newcomers);
	arrfree(difference->changes);
	arrfree(difference->causes.changes);
}
