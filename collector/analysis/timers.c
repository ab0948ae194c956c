#include "collector/analysis/timers.h"

#include "collector/analysis/command_spans.h"
#include "collector/analysis/delays.h"
#include "collector/analysis/module_match.h"

struct adder {
	struct timers timers;
	uint32_t *row_of;  /* for each label, and one for none: 0, or 1 + its region's index */
	uint32_t *kind_of; /* for each label: 0, or 1 + its index among the kinds */
	struct {
		uint64_t key; /* the labels of a region and of a kind */
		size_t value; /* 1 + the index among the region's activities */
	} * activity_of;
	uint32_t label_count;
};

static struct timer *find_region(struct adder *adder, uint32_t label)
{
	uint32_t *row = &adder->row_of[label == NO_LABEL ? adder->label_count : label];

	if (!*row) {
		arrput(adder->timers.regions,
		       ((struct timer){ .region = label, .kind = NO_LABEL }));
		*row = (uint32_t)arrlenu(adder->timers.regions);
	}
	return &adder->timers.regions[*row - 1];
}

const struct timer *timer_activity(const struct timer *region, uint32_t kind)
{
	array_each(activity, region->activities)
		if (activity->kind == kind)
			return activity;
	return NULL;
}

static struct timer *find_activity(struct adder *adder, struct timer *region, uint32_t kind)
{
	const uint64_t key = (uint64_t)region->region << 32 | kind;
	size_t number = hmget(adder->activity_of, key);

	if (!number) {
		arrput(region->activities,
		       ((struct timer){ .region = region->region, .kind = kind }));
		number = arrlenu(region->activities);
		hmput(adder->activity_of, key, number);
	}
	return &region->activities[number - 1];
}

static struct activity_kind *find_kind(struct adder *adder, uint32_t label)
{
	if (!adder->kind_of[label]) {
		arrput(adder->timers.kinds, (struct activity_kind){ .label = label });
		adder->kind_of[label] = (uint32_t)arrlenu(adder->timers.kinds);
	}
	return &adder->timers.kinds[adder->kind_of[label] - 1];
}

static void add_figures(struct timer *timer, uint32_t run, uint64_t self_ns, uint64_t wall_ns,
			uint64_t count)
{
	const uint64_t figures[TIMER_FIGURE_COUNT] = { self_ns, wall_ns, count };

	if (!timer->runs || arrlast(timer->runs).run != run)
		arrput(timer->runs, (struct timer_run){ .run = run });
	for (int index = 0; index < TIMER_FIGURE_COUNT; index++) {
		timer->figures[index] += figures[index];
		arrlast(timer->runs).figures[index] += figures[index];
	}
}

static void add_span(void *context, const struct region_span *span)
{
	struct adder *adder = context;
	struct timers *timers = &adder->timers;
	struct timer *region =
		find_region(adder, span->is_activity ? span->charged_to : span->label);
	const uint64_t wall_ns =
		span->is_recursive ? 0 : span->end_ns - span->start_ns - span->delay_ns;
	const uint32_t run = timers->runs - 1;

	timers->self_ns += span->self_ns;
	timers->is_delayed |= span->delay_ns != 0;
	timers->left_open += span->was_left_open;
	region->left_open += span->was_left_open;
	if (span->is_activity) {
		add_figures(region, run, span->self_ns, 0, 0);
		find_kind(adder, span->label)->self_ns += span->self_ns;
		add_figures(find_activity(adder, region, span->label), run, span->self_ns, wall_ns,
			    1);
		return;
	}
	add_figures(region, run, span->self_ns, wall_ns, 1);
	if (span->is_counted_outside)
		return;
	region->counters.measured |= span->counters.measured;
	for (int index = 0; index < COUNTER_COUNT; index++) {
		region->counters.values[index] += span->counters.values[index];
		region->unmeasured[index] += !(span->counters.measured & 1 << index);
	}
}

static int most_self_time_first(const void *left, const void *right)
{
	const struct timer *a = left, *b = right;

	return COMPARE(b->figures[TIMER_SELF_NS], a->figures[TIMER_SELF_NS])
		       ?: COMPARE(a->region, b->region);
}

struct timers timers_sum(const struct trace_set *set, const char *program)
{
	struct adder adder = { .label_count = (uint32_t)arrlenu(set->labels) };
	struct command_spans spans = { .handler = add_span, .context = &adder };
	struct tree_row *rows = process_tree_rows(set);
	struct delays delays = delays_find(set);
	const struct trace_image *last = NULL;
	/* For each depth of the tree, whether the process that is open there has been counted. */
	bool *is_counted = memory_zeroed(arrlenu(rows), sizeof(*is_counted));

	adder.row_of = memory_zeroed(adder.label_count + 1, sizeof(*adder.row_of));
	adder.kind_of = memory_zeroed(adder.label_count, sizeof(*adder.kind_of));
	array_each(row, rows) {
		const struct trace_image *image = row->image;

		command_spans_enter(&spans, row->depth);
		is_counted[row->depth] &= row->follows_exec;
		if (program && !module_matches(program, trace_text(set, image->exe) ?: "", NULL))
			continue;
		adder.timers.runs += !last || last->run != image->run;
		adder.timers.events |= set->runs[image->run].flags;
		last = image;
		if (trace_has_stream(image, &region_events)) {
			adder.timers.processes += !is_counted[row->depth];
			is_counted[row->depth] = true;
		}
		command_spans_replay(&spans, image, delays_of(&delays, image));
	}
	command_spans_enter(&spans, 0);
	delays_free(&delays);
	arrfree(rows);
	free(is_counted);
	free(adder.row_of);
	free(adder.kind_of);
	hmfree(adder.activity_of);
	array_sort(adder.timers.regions, most_self_time_first);
	return adder.timers;
}

void timers_free(struct timers *timers)
{
	array_each(region, timers->regions) {
		array_each(activity, region->activities)
			arrfree(activity->runs);
		arrfree(region->activities);
		arrfree(region->runs);
	}
	arrfree(timers->regions);
	arrfree(timers->kinds);
}

struct sparse_sample timer_per_run(const struct timers *timers, const struct timer *timer,
				   enum timer_figure figure)
{
	const size_t count = arrlenu(timer->runs);
	double *values = memory_zeroed(count, sizeof(*values));

	for (size_t index = 0; index < count; index++)
		values[index] = (double)timer->runs[index].figures[figure];
	return (struct sparse_sample){ values, count, timers->runs - count };
}

struct sample_summary timer_spread(const struct timers *timers, const struct timer *timer,
				   enum timer_figure figure)
{
	const struct sparse_sample sample = timer_per_run(timers, timer, figure);
	const struct sample_summary summary = sparse_summarise(sample);

	free(sample.values);
	return summary;
}

struct trace_label timer_label(const struct trace_set *set, uint32_t label)
{
	return label == NO_LABEL ? (struct trace_label){ 0 } : set->labels[label];
}

uint64_t timer_uncounted(const struct timer *region)
{
	uint64_t most = 0;

	for (int index = 0; index < COUNTER_COUNT; index++)
		if (region->counters.measured & 1 << index && region->unmeasured[index] > most)
			most = region->unmeasured[index];
	return most;
}
