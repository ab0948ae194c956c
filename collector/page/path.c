/* A run's critical path, as the stretches that the waterfall draws. */
#include "collector/page/parts.h"

static uint64_t length_of(const struct path_step *step)
{
	return step->end_ns - step->start_ns;
}

/* It stands for the steps from `first` to `last`, and has the facts of the longest. */
static void put_stretch(struct page_writer *writer, const struct trace_set *set,
			const struct path_step *first, const struct path_step *last)
{
	const struct path_step *longest = first;
	yajl_gen json = writer->json;

	for (const struct path_step *step = first; step <= last; step++)
		longest = length_of(step) > length_of(longest) ? step : longest;
	json_begin_object(json, NULL);
	json_number(json, "start", first->start_ns);
	json_number(json, "end", last->end_ns);
	json_number(json, "steps", (uint64_t)(last - first) + 1);
	json_string(json, "state", step_kind_name(longest->kind));
	page_put_text(writer, "exe", trace_text(set, step_image(longest)->exe));
	json_number(json, "image", (uint64_t)(step_image(longest) - set->images));
	json_number(json, "thread", longest->thread->id);
	page_put_text(writer, "call",
		      longest->wait ? trace_text(set, longest->wait->facts.call) : NULL);
	page_put_text(writer, "subject",
		      longest->wait ? trace_text(set, longest->wait->facts.subject) : NULL);
	json_bool(json, "is_guess", longest->is_guess);
	json_end_object(json);
}

/*
 * If there are too many, neighbours are joined as long as they fit in a slot. Any two stretches in
 * a row then exceed one, so twice the mean length keeps them within the limit.
 */
void page_put_path(struct page_writer *writer, const struct trace_set *set,
		   const struct run_path *path, size_t limit)
{
	const struct path_step *steps = path->steps;
	const size_t count = arrlenu(steps);
	const uint64_t slot_ns = count > limit ? steps[count - 1].end_ns / (limit / 2 + 1) : 0;

	page_begin_list(writer, "path", count);
	for (size_t first = 0, end = 1; first < count; first = end++) {
		while (end < count && steps[end].end_ns - steps[first].start_ns <= slot_ns)
			end++;
		put_stretch(writer, set, &steps[first], &steps[end - 1]);
	}
	page_end_list(writer);
}
