#include "collector/analysis/delays.h"
#include "collector/analysis/summary.h"
#include "collector/report/names.h"
#include "collector/report/show.h"
#include "collector/report/trace_json.h"
#include "formats/model/not_reset.h"

static void put_arguments(yajl_gen json, const struct trace_set *set, text_id list)
{
	bool is_exact = true;

	json_begin_array(json, "argv");
	for (const char *word = NULL; (word = trace_next_argument(set, list, word));) {
		json_string(json, NULL, word);
		is_exact &= is_utf8(word);
	}
	json_end_array(json);
	if (is_exact)
		return;
	json_begin_array(json, "argv_hex");
	for (const char *word = NULL; (word = trace_next_argument(set, list, word));)
		json_hex(json, NULL, word);
	json_end_array(json);
}

static void put_calls(yajl_gen json, const struct trace_set *set, const struct trace_image *image)
{
	const bool is_recorded = image->origin != ORIGIN_IMPORTED;

	json_begin_array(json, "calls");
	for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);) {
		const struct trace_function *function = &set->functions[reader.call.function];
		const uint32_t tid = call_tid(set, image, &reader.call);
		char *name = name_of_function(set, function);

		json_begin_object(json, NULL);
		json_string(json, "name", name);
		json_string(json, "module",
			    is_recorded ? trace_text(set, set->modules[function->module].path)
					: NULL);
		json_optional_number(json, "address", is_recorded, function->address);
		json_optional_number(json, "time_ns", is_recorded, reader.call.time_ns);
		json_optional_number(json, "tid", tid, tid);
		json_end_object(json);
		free(name);
	}
	json_end_array(json);
}

struct function_list {
	yajl_gen json;
	const struct trace_set *set;
};

static void put_not_reset(void *context, const struct trace_event *event)
{
	const struct function_list *list = context;
	char *name = name_of_event(list->set, event);

	json_begin_object(list->json, NULL);
	json_string(list->json, "name", name);
	json_string(list->json, "module", trace_text(list->set, event->label.module));
	json_number(list->json, "address", event->label.address);
	json_end_object(list->json);
	free(name);
}

static void put_gaps(yajl_gen json, const struct trace_set *set, const struct trace_image *image)
{
	json_number(json, "lost_events", image->lost_events);
	json_begin_array(json, "untraced_modules");
	array_each(load, image->loads) {
		if (!load->untraced_reason)
			continue;
		json_begin_object(json, NULL);
		json_string(json, "path", trace_text(set, set->modules[load->module].path));
		json_reason(json, "reason", set, load->untraced_reason);
		json_end_object(json);
	}
	json_end_array(json);
	json_begin_array(json, "not_reset");
	not_reset_events.decode(set, image, put_not_reset, &(struct function_list){ json, set });
	json_end_array(json);
	json_begin_array(json, "notes");
	array_each(note, image->notes) {
		json_begin_object(json, NULL);
		json_reason(json, "text", set, note->reason);
		json_number(json, "count", note->count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_usage(yajl_gen json, const struct image_usage *usage)
{
	const bool has_cpu = usage->cpu_certainty == USAGE_EXACT;

	json_optional_number(json, "cpu_ns", has_cpu, usage_cpu_ns(usage));
	json_optional_number(json, "user_ns", has_cpu, usage->user_us * 1000);
	json_optional_number(json, "sys_ns", has_cpu, usage->system_us * 1000);
	json_optional_number(json, "max_rss_bytes", usage->peak_certainty == USAGE_EXACT,
			     usage_peak_bytes(usage));
	json_optional_number(json, "cpu_at_most_ns", usage->cpu_certainty == USAGE_AT_MOST,
			     usage_cpu_ns(usage));
	json_optional_number(json, "max_rss_at_most_bytes", usage->peak_certainty == USAGE_AT_MOST,
			     usage_peak_bytes(usage));
}

static void put_image(yajl_gen json, const struct delays *delays, const struct trace_image *image,
		      bool lists_calls)
{
	static const char *const ends[END_COUNT] = {
		[END_UNKNOWN] = "unknown", [END_EXIT] = "exit",	      [END_SIGNAL] = "signal",
		[END_EXEC] = "exec",	   [END_RUNNING] = "running",
	};
	static const char *const origins[ORIGIN_COUNT] = {
		[ORIGIN_EXEC] = "exec",
		[ORIGIN_FORK] = "fork",
		[ORIGIN_IMPORTED] = "imported",
	};
	const bool is_recorded = image->origin != ORIGIN_IMPORTED;
	const struct trace_set *set = delays->set;

	json_begin_object(json, NULL);
	json_number(json, "run", image->run);
	json_optional_number(json, "pid", is_recorded, image->pid);
	json_optional_number(json, "ppid", image->ppid, image->ppid);
	json_string(json, "exe", trace_text(set, image->exe));
	put_arguments(json, set, image->arguments);
	json_string(json, "start", origins[image->origin]);
	json_optional_number(json, "start_ns", is_recorded, image->start_ns);
	json_optional_number(json, "end_ns", is_recorded && image->end != END_RUNNING,
			     image->end_ns);
	json_optional_number(json, "preparation_wait_ns", is_recorded, image->waited_ns);
	json_optional_number(json, "preparation_delay_ns", is_recorded,
			     delay_of_image(delays, image));
	json_string(json, "end", ends[image->end]);
	json_optional_number(json, "exit_code", image->end == END_EXIT, image->status);
	json_optional_number(json, "signal", image->end == END_SIGNAL, image->status);
	put_usage(json, &image->usage);
	json_bool(json, "probed", !image->unprobed_reason);
	json_reason(json, "unprobed_reason", set, image->unprobed_reason);
	json_optional_number(json, "call_count", image_has_calls(set, image), image->calls.count);
	put_gaps(json, set, image);
	json_begin_array(json, "marks");
	array_each(mark, image->marks) {
		json_begin_object(json, NULL);
		json_string(json, "name", trace_text(set, mark->name));
		json_number(json, "time_ns", mark->time_ns);
		json_end_object(json);
	}
	json_end_array(json);
	if (lists_calls)
		put_calls(json, set, image);
	json_end_object(json);
}

static void put_runs(yajl_gen json, const struct delays *delays)
{
	const struct trace_set *set = delays->set;
	uint64_t *waits = summarise_waits(set);

	json_begin_array(json, "runs");
	array_each(run, set->runs) {
		json_begin_object(json, NULL);
		put_arguments(json, set, run->arguments);
		json_optional_number(json, "unix_time_ns", run->unix_time_ns, run->unix_time_ns);
		json_number(json, "weight", run->weight);
		json_bool(json, "cold", run->flags & TRACE_COLD);
		json_bool(json, "fell_short", run->flags & TRACE_FELL_SHORT);
		json_number(json, "preparation_wait_ns", waits[run - set->runs]);
		json_number(json, "preparation_delay_ns",
			    delay_of_run(delays, (uint32_t)(run - set->runs)));
		json_end_object(json);
	}
	json_end_array(json);
	free(waits);
}

static void put_coverage(yajl_gen json, const struct coverage *coverage)
{
	const bool is_measured = coverage->flags & COVERAGE_IS_MEASURED;

	json_optional_number(json, "code_bytes", is_measured, coverage->code_bytes);
	json_optional_number(json, "covered_bytes", is_measured, coverage->covered_bytes);
	if (is_measured)
		json_bool(json, "low_coverage", coverage_is_low(coverage));
	else
		json_null(json, "low_coverage");
}

static void put_modules(yajl_gen json, const struct trace_set *set)
{
	text_id *reasons = memory_zeroed(arrlenu(set->modules), sizeof(*reasons));

	array_each(image, set->images)
		array_each(load, image->loads)
			reasons[load->module] = reasons[load->module] ?: load->untraced_reason;
	json_begin_array(json, "modules");
	array_each(module, set->modules) {
		if (trace_is_imported(set, (uint32_t)(module - set->modules)))
			continue;
		json_begin_object(json, NULL);
		json_string(json, "path", trace_text(set, module->path));
		json_string(json, "build_id", trace_text(set, module->build_id));
		json_number(json, "armed", module->armed);
		json_begin_object(json, "skipped");
		array_each(tally, module->skipped)
			json_number(json, trace_text(set, tally->reason), tally->count);
		json_end_object(json);
		put_coverage(json, &module->coverage);
		json_reason(json, "untraced_reason", set, reasons[module - set->modules]);
		json_end_object(json);
	}
	json_end_array(json);
	free(reasons);
}

void show_json(FILE *output, const struct trace_set *set, bool lists_calls)
{
	struct delays delays = delays_find(set);
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	json_number(json, "samples", trace_samples(set));
	json_number(json, "seen", trace_seen(set));
	json_number(json, "lost_events", trace_lost_events(set));
	json_number(json, "lost_processes", set->totals.lost_images);
	json_number(json, "unfinished_recordings", set->totals.unfinished_recordings);
	json_unknown_kinds(json, set);
	put_runs(json, &delays);
	json_begin_array(json, "processes");
	array_each(image, set->images)
		put_image(json, &delays, image, lists_calls);
	json_end_array(json);
	if (lists_calls)
		put_modules(json, set);
	json_end_object(json);
	json_close(json, output);
	delays_free(&delays);
}
