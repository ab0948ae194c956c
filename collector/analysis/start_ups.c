#include "collector/analysis/start_ups.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/traces.h"

enum {
	FIRST_STAGE_NS = 250 * 1000 * 1000,
	STAGE_GROWTH = 4,
};

static int by_run_and_start(const void *left, const void *right)
{
	const struct trace_image *a = *((const struct trace *)left)->images;
	const struct trace_image *b = *((const struct trace *)right)->images;

	return COMPARE(a->run, b->run) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a, b);
}

/* Takes each function once: `seen_in[function]` is set to `stamp` when it is taken. */
static void take_first_calls(struct start_up *start_up, const struct trace_call *calls,
			     const struct interval *delays, size_t *seen_in, size_t stamp)
{
	uint64_t stage_ns = FIRST_STAGE_NS;

	array_each(call, calls) {
		const uint64_t elapsed_ns =
			call->time_ns - calls->time_ns -
			intervals_overlap(delays, calls->time_ns, call->time_ns);

		if (seen_in[call->function] == stamp)
			continue;
		seen_in[call->function] = stamp;
		if (elapsed_ns > stage_ns)
			arrput(start_up->stage_ends, (uint32_t)arrlenu(start_up->functions));
		while (elapsed_ns > stage_ns)
			stage_ns = stage_ns > UINT64_MAX / STAGE_GROWTH ? UINT64_MAX
									: stage_ns * STAGE_GROWTH;
		arrput(start_up->functions, call->function);
	}
}

struct start_up *start_ups_collect(const struct trace_set *set, const bool *module_is_chosen)
{
	size_t *seen_in = memory_zeroed(arrlenu(set->functions), sizeof(*seen_in));
	struct traces traces = traces_find(set);
	struct delays delays = delays_find(set);
	struct start_up *start_ups = NULL;
	struct trace_call *chosen = NULL;

	array_sort(traces.all, by_run_and_start);
	array_each(trace, traces.all) {
		struct start_up start_up = { .weight = set->runs[trace->images[0]->run].weight };
		const struct trace_call *calls = traces_calls_of(&traces, trace);

		array_clear(chosen);
		array_each(call, calls)
			if (module_is_chosen[set->functions[call->function].module])
				arrput(chosen, *call);
		if (!arrlen(chosen))
			continue;
		arrsetcap(start_up.functions, arrlenu(chosen));
		take_first_calls(&start_up, chosen, delays_of(&delays, trace->images[0]), seen_in,
				 arrlenu(start_ups) + 1);
		arrput(start_ups, start_up);
	}
	arrfree(chosen);
	delays_free(&delays);
	traces_free(&traces);
	free(seen_in);
	return start_ups;
}

void start_ups_free(struct start_up *start_ups)
{
	array_each(start_up, start_ups) {
		arrfree(start_up->functions);
		arrfree(start_up->stage_ends);
	}
	arrfree(start_ups);
}
