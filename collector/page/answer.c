/* What `onset explain` prints. */
#include "collector/page/parts.h"

static void put_topic(struct page_writer *writer, const void *report, const void *row)
{
	const struct topic *topic = row;

	page_take_text(writer, "text", explain_topic_text(report, topic));
	json_number(writer->json, "time", topic->ns);
	json_string(writer->json, "state", time_state_name(topic->state));
}

static void put_advice(struct page_writer *writer, const void *report, const void *row)
{
	const struct time_advice *advice = row;

	page_take_text(writer, "text", explain_advice_text(report, advice));
	json_number(writer->json, "time", advice->gain_ns);
}

void page_put_answer(struct page_writer *writer, const struct study *study)
{
	const struct time_report *report = &study->time;
	const struct explanation *all = &report->explanation;
	yajl_gen json = writer->json;
	struct caveat *caveats;

	if (!all->runs) {
		json_null(json, "answer");
		return;
	}
	json_begin_object(json, "answer");
	json_number(json, "runs", all->runs);
	json_number(json, "wall", all->wall_ns);
	json_begin_object(json, "states");
	for (enum time_state state = 0; state < STATE_COUNT; state++)
		json_number(json, time_state_name(state), all->by_state[state]);
	json_end_object(json);
	page_put_list(writer, "causes", report->topics, LIMIT_ROWS, put_topic, report);
	page_put_list(writer, "advice", report->advice, LIMIT_ROWS, put_advice, report);
	json_begin_array(json, "notes");
	caveats = explain_caveats(report);
	array_each(caveat, caveats)
		page_take_text(writer, NULL, caveat->text);
	arrfree(caveats);
	json_end_array(json);
	json_end_object(json);
}
