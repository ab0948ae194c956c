#include "collector/analysis/start_ups.h"

struct ranked_call {
	struct trace_call call;
	size_t rank; /* keeps the order of calls within one tick of the clock */
};

static int by_trace(const void *left, const void *right)
{
	const struct trace_image *a = *(const struct trace_image *const *)left;
	const struct trace_image *b = *(const struct trace_image *const *)right;

	return COMPARE(a->run, b->run) ?: COMPARE(a->key, b->key) ?: COMPARE(a, b);
}

static int by_time(const void *left, const void *right)
{
	const struct ranked_call *a = left, *b = right;

	return COMPARE(a->call.time_ns, b->call.time_ns) ?: COMPARE(a->rank, b->rank);
}

static void gather(const struct trace_set *set, const struct trace_image *image,
		   const bool *module_is_chosen, struct ranked_call **calls)
{
	for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);) {
		const struct ranked_call call = { reader.call, arrlenu(*calls) };

		if (module_is_chosen[set->functions[call.call.function].module])
			arrput(*calls, call);
	}
}

struct start_up *start_ups_collect(const struct trace_set *set, const bool *module_is_chosen)
{
	size_t *seen_in = memory_zeroed(arrlenu(set->functions), sizeof(*seen_in));
	const struct trace_image **images = NULL;
	struct start_up *start_ups = NULL;
	struct ranked_call *calls = NULL;

	array_each(image, set->images)
		arrput(images, image);
	array_sort(images, by_trace);
	for (size_t first = 0, end = 0; first < arrlenu(images); first = end) {
		struct start_up start_up = { .weight = set->runs[images[first]->run].weight };

		array_clear(calls);
		while (end < arrlenu(images) && images[end]->key == images[first]->key)
			gather(set, images[end++], module_is_chosen, &calls);
		if (end - first > 1)
			array_sort(calls, by_time);
		array_each(ranked, calls) {
			if (seen_in[ranked->call.function] != end)
				arrput(start_up.functions, ranked->call.function);
			seen_in[ranked->call.function] = end;
		}
		if (start_up.functions)
			arrput(start_ups, start_up);
	}
	arrfree(calls);
	arrfree(images);
	free(seen_in);
	return start_ups;
}

void start_ups_free(struct start_up *start_ups)
{
	array_each(start_up, start_ups)
		arrfree(start_up->functions);
	arrfree(start_ups);
}
