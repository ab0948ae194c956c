#include "collector/analysis/difference.h"

#include "collector/analysis/module_match.h"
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
	struct sample samples[SIDE_COUNT];

	if (difference->timers[SIDE_BASE].runs < 2 || difference->timers[SIDE_CHANGE].runs < 2)
		return;
	for (int side = 0; side < SIDE_COUNT; side++) {
		const struct timers *timers = &difference->timers[side];
		double *values = timer_per_run(timers, change->timers[side] ?: &(struct timer){ 0 },
					       TIMER_SELF_NS);

		/* A ratio needs positive values. */
		for (uint32_t run = 0; run < timers->runs; run++)
			values[run]++;
		samples[side] = (struct sample){ values, timers->runs };
	}
	change->noise = ratio_of_samples(samples[SIDE_BASE], samples[SIDE_CHANGE],
					 confidence_of_each(DIFFERENCE_CONFIDENCE,
							    arrlenu(difference->changes)))
						.verdict == VERDICT_NO_DIFFERENCE
				? NOISE_WITHIN
				: NOISE_BEYOND;
	free((void *)samples[SIDE_BASE].values);
	free((void *)samples[SIDE_CHANGE].values);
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

/* What a side's start-ups use, by a key that means the same in the other. */
struct used {
	uint64_t key;
	struct newcomer value;
};

struct uses {
	struct used *functions, *libraries; /* maps, in the order of first use */
	bool has_calls;
};

static void add_uses(struct uses *uses, const struct trace_set *set,
		     const struct trace_image *image, bool *is_met)
{
	uses->has_calls |= set->runs[image->run].events & TRACE_CALLS;
	array_each(load, image->loads) {
		const struct trace_module *module = &set->modules[load->module];
		const char *path = trace_text(set, module->path);

		if (module->path != image->exe)
			hmput(uses->libraries,
			      hash_text(0, trace_text(set, module->alias) ?: base_name(path)),
			      ((struct newcomer){ NULL, path }));
	}
	for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);) {
		const struct trace_function *function = &set->functions[reader.call.function];
		const struct trace_module *module = &set->modules[function->module];
		const struct newcomer named = { trace_text(set, function->name),
						trace_text(set, module->path) };

		if (!is_met[reader.call.function])
			hmput(uses->functions,
			      named.name ? hash_text(0, named.name)
					 : module->code_hash + function->address,
			      named);
		is_met[reader.call.function] = true;
	}
}

static struct uses find_uses(const struct trace_set *set, const char *program)
{
	bool *is_met = memory_zeroed(arrlenu(set->functions), sizeof(*is_met));
	struct uses uses = { 0 };

	array_each(image, set->images)
		if (!program || module_matches(program, trace_text(set, image->exe) ?: "", NULL))
			add_uses(&uses, set, image, is_met);
	free(is_met);
	return uses;
}

static void compare_uses(struct difference *difference, const struct trace_set *sets,
			 const char *program)
{
	struct uses uses[SIDE_COUNT] = { find_uses(&sets[SIDE_BASE], program),
					 find_uses(&sets[SIDE_CHANGE], program) };

	difference->has_calls = uses[SIDE_BASE].has_calls && uses[SIDE_CHANGE].has_calls;
	for (int side = 0; side < SIDE_COUNT && difference->has_calls; side++) {
		struct uses *own = &uses[side], *other = &uses[!side];

		for (size_t index = 0; index < hmlenu(own->libraries); index++)
			if (hmgeti(other->libraries, own->libraries[index].key) < 0)
				arrput(difference->libraries[side], own->libraries[index].value);
		for (size_t index = 0; index < hmlenu(own->functions); index++) {
			if (hmgeti(other->functions, own->functions[index].key) >= 0)
				continue;
			if (own->functions[index].value.name)
				arrput(difference->functions[side], own->functions[index].value);
			else
				difference->unnamed++;
		}
	}
	for (int side = 0; side < SIDE_COUNT; side++) {
		hmfree(uses[side].functions);
		hmfree(uses[side].libraries);
	}
}

struct difference difference_find(const struct trace_set sets[SIDE_COUNT], const char *program)
{
	struct difference difference = { 0 };
	struct numbered *rows = NULL;

	for (int side = 0; side < SIDE_COUNT; side++) {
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
	compare_uses(&difference, sets, program);
	return difference;
}

void difference_free(struct difference *difference)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		timers_free(&difference->timers[side]);
		arrfree(difference->functions[side]);
		arrfree(difference->libraries[side]);
	}
	arrfree(difference->changes);
}
