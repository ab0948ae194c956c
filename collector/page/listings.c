/* The tables of programs, binaries, functions, regions, imports and marks. */
#include "collector/analysis/import_totals.h"
#include "collector/analysis/mark_totals.h"
#include "collector/page/parts.h"
#include "collector/report/names.h"

#include <math.h>

struct module_context {
	const struct trace_set *set;
	uint64_t *called;
};

struct function_context {
	const struct trace_set *set;
	bool has_threads; /* without any but the main one, their column is left out */
};

static void put_program(struct page_writer *writer, const void *set, const void *row)
{
	const struct program_summary *program = row;
	yajl_gen json = writer->json;

	page_put_text(writer, "exe", trace_text(set, program->exe));
	json_number(json, "execs", program->execs);
	json_number(json, "forks", program->forks);
	json_number(json, "failures", program->failures);
	json_optional_number(json, "median", program->timed, program->time_ns.median);
	json_optional_number(json, "p99", program->timed, program->time_ns.p99);
	json_optional_number(json, "calls", program->counted, program->calls.median);
}

static void put_module(struct page_writer *writer, const void *context, const void *row)
{
	const struct module_context *modules = context;
	const struct trace_module *module = row;
	const uint32_t number = (uint32_t)(module - modules->set->modules);
	const uint64_t called = modules->called[number];
	const bool is_known = !trace_is_imported(modules->set, number);
	uint64_t skipped = 0;

	array_each(tally, module->skipped)
		skipped = saturating_add(skipped, tally->count);
	page_put_text(writer, "path", trace_text(modules->set, module->path));
	json_optional_number(writer->json, "called", module->armed || called, called);
	json_optional_number(writer->json, "armed", is_known, module->armed);
	json_optional_number(writer->json, "skipped", is_known, skipped);
	json_optional_number(writer->json, "code_size", module->code_size,
			     module->coverage.code_bytes ?: module->code_size);
	json_optional_number(writer->json, "covered_size", module->coverage.code_bytes,
			     module->coverage.covered_bytes);
}

static void put_function(struct page_writer *writer, const void *context, const void *row)
{
	const struct function_context *functions = context;
	const struct trace_set *set = functions->set;
	const struct function_use *use = row;
	const struct trace_function *function = use->function;

	page_take_text(writer, "name", name_in_source(set, function));
	page_put_text(writer, "module", trace_text(set, set->modules[function->module].path));
	json_optional_number(writer->json, "time", use->time_ns != NO_TIME, use->time_ns);
	json_number(writer->json, "position", use->position);
	json_optional_number(writer->json, "size", function->size, function->size);
	json_number(writer->json, "traces", use->traces);
	if (functions->has_threads && use->thread != UNKNOWN_THREAD)
		json_number(writer->json, "thread", use->thread);
	json_number(writer->json, "build", function->module);
	json_optional_number(writer->json, "address", use->time_ns != NO_TIME, function->address);
}

static void put_import(struct page_writer *writer, const void *set, const void *row)
{
	const struct import_total *import = row;

	page_put_text(writer, "name", trace_text(set, import->name));
	page_put_text(writer, "program", trace_text(set, import->program));
	json_number(writer->json, "self", import->self_ns);
	json_number(writer->json, "wall", import->ns);
	json_number(writer->json, "count", import->count);
	json_number(writer->json, "failures", import->failures);
}

static void put_mark(struct page_writer *writer, const void *set, const void *row)
{
	const struct mark_total *mark = row;

	page_put_text(writer, "name", trace_text(set, mark->name));
	json_number(writer->json, "count", mark->count);
	json_number(writer->json, "runs", mark->runs);
	json_real(writer->json, "median", mark->first_ns.median);
	json_real(writer->json, "least", mark->runs > 1 ? mark->first_ns.minimum : NAN);
	json_real(writer->json, "most", mark->runs > 1 ? mark->first_ns.maximum : NAN);
}

static void put_counter(yajl_gen json, const struct timer *timer, enum region_counter counter)
{
	json_optional_signed(json, region_events.value_names[counter],
			     timer->counters.measured & 1 << counter,
			     (int64_t)timer->counters.values[counter]);
}

static void put_timer(struct page_writer *writer, const void *set, const void *row)
{
	const struct timer *timer = *(const struct timer *const *)row;
	const struct trace_label label = timer_label(set, timer->region);
	const struct trace_label kind = timer_label(set, timer->kind);
	yajl_gen json = writer->json;

	page_take_text(writer, "name",
		       name_of_region(trace_text(set, label.group), trace_text(set, label.name),
				      trace_text(set, kind.name)));
	page_put_text(writer, "description", trace_text(set, label.description));
	json_number(json, "count", timer->figures[TIMER_COUNT]);
	json_number(json, "self", timer->figures[TIMER_SELF_NS]);
	json_number(json, "wall", timer->figures[TIMER_WALL_NS]);
	json_number(json, "left_open", timer->left_open);
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		put_counter(json, timer, counter);
}

static void put_regions(struct page_writer *writer, const struct study *study)
{
	const struct timer **timers = NULL;

	array_each(region, study->timers.regions) {
		arrput(timers, region);
		array_each(activity, region->activities)
			arrput(timers, activity);
	}
	page_put_list(writer, "regions", timers, LIMIT_ROWS, put_timer, study->set);
	arrfree(timers);
}

void page_put_listings(struct page_writer *writer, const struct study *study)
{
	const struct trace_set *set = study->set;
	const struct module_context modules = { set, summarise_called(set) };
	struct mark_total *marks = mark_totals_sum(set);
	struct import_total *imports = import_totals_sum(set);
	struct function_context functions = { set, false };

	array_each(use, study->functions)
		functions.has_threads |=
			use->thread != MAIN_THREAD && use->thread != UNKNOWN_THREAD;
	page_put_list(writer, "programs", study->programs, LIMIT_ROWS, put_program, set);
	page_put_list(writer, "modules", set->modules, LIMIT_ROWS, put_module, &modules);
	page_put_list(writer, "functions", study->functions, LIMIT_FUNCTIONS, put_function,
		      &functions);
	put_regions(writer, study);
	page_put_list(writer, "marks", marks, LIMIT_ROWS, put_mark, set);
	page_put_list(writer, "imports", imports, LIMIT_ROWS, put_import, set);
	arrfree(imports);
	arrfree(marks);
	free(modules.called);
}
