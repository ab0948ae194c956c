/* How many events a run had over time: a chart for each kind that has too many to draw singly. */
#include "collector/analysis/event_rate.h"
#include "collector/page/parts.h"
#include "formats/model/event_kinds.h"

/* Frees them. */
static void put_bursts(yajl_gen json, const char *key, struct burst *bursts)
{
	json_begin_array(json, key);
	array_each(burst, bursts) {
		json_begin_array(json, NULL);
		json_number(json, NULL, burst->time_ns);
		json_number(json, NULL, burst->count);
		json_end_array(json);
	}
	json_end_array(json);
	arrfree(bursts);
}

static bool run_has_recorded(const struct trace_set *set, const struct run_outline *outline,
			     const struct event_kind *kind)
{
	for (size_t row = 0; row < outline->row_count; row++)
		if (events_are_recorded(set, outline->rows[row].image, kind))
			return true;
	return false;
}

static void put_rates(yajl_gen json, const struct trace_set *set, const struct run_outline *outline,
		      const struct event_kind *kind, size_t parts)
{
	json_begin_array(json, "rates");
	for (uint8_t variant = 0; kind->variants[variant].word; variant++) {
		json_begin_object(json, NULL);
		json_string(json, "word", kind->variants[variant].word);
		json_string(json, "title", kind->variants[variant].plural);
		put_bursts(json, "bursts", run_bursts(set, outline, kind, variant, parts));
		json_end_object(json);
	}
	json_end_array(json);
}

void page_put_charts(struct page_writer *writer, const struct trace_set *set,
		     const struct run_outline *outline, size_t parts)
{
	yajl_gen json = writer->json;

	put_bursts(json, "starts", run_start_bursts(outline, parts));
	json_begin_object(json, "charts");
	event_kinds_each(kind) {
		if (kind->shape != SHAPE_POINT && kind->shape != SHAPE_COUNT)
			continue;
		/* No flag would have recorded more, so its absence needs no word. */
		if (!kind->run_flag && !run_has_recorded(set, outline, kind))
			continue;
		json_begin_object(json, kind->name);
		json_string(json, "title", kind->title);
		json_bool(json, "was_wanted", set->runs[outline->run].flags & kind->run_flag);
		if (run_has_recorded(set, outline, kind))
			put_rates(json, set, outline, kind, parts);
		else
			json_null(json, "rates");
		json_end_object(json);
	}
	json_end_object(json);
}
