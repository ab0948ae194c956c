#include "collector/report/explain.h"
#include "formats/base/containers.h"

#include <sys/param.h>

void explain_put_cause_key(yajl_gen json, const struct cause_key *cause)
{
	char *phase = explain_phase_name(cause), *detail = explain_detail(cause);

	json_string(json, "state", time_state_name(cause->state));
	json_string(json, "program", cause->program);
	json_string(json, "script", cause->script);
	json_string(json, "phase", phase);
	json_string(json, "module", cause->module);
	json_string(json, "function", cause->function);
	json_string(json, "detail", detail);
	json_string(json, "library", cause->library);
	json_string(json, "constructor", cause->constructor);
	free(phase);
	free(detail);
}

static void put_causes(yajl_gen json, const struct explanation *explanation)
{
	json_begin_object(json, "by_state");
	for (enum time_state state = 0; state < STATE_COUNT; state++)
		json_number(json, time_state_name(state), explanation->by_state[state]);
	json_end_object(json);
	json_begin_array(json, "causes");
	array_each(cause, explanation->causes) {
		json_begin_object(json, NULL);
		explain_put_cause_key(json, &cause->key);
		json_number(json, "ns", cause->ns);
		json_number(json, "guessed_ns", cause->guessed_ns);
		json_number(json, "count", cause->count);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_path(yajl_gen json, const struct path_link *path)
{
	json_begin_array(json, "critical_path");
	array_each(link, path) {
		json_begin_object(json, NULL);
		json_number(json, "run", link->run);
		json_number(json, "pid", link->pid);
		json_number(json, "tid", link->thread);
		json_number(json, "start_ns", link->start_ns);
		json_number(json, "end_ns", link->end_ns);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_imports(yajl_gen json, const struct time_report *report)
{
	if (!report->import_runs) {
		json_null(json, "imports");
		return;
	}
	json_begin_array(json, "imports");
	array_each(import, report->imports) {
		json_begin_object(json, NULL);
		json_string(json, "program", trace_text(report->set, import->program));
		json_string(json, "name", trace_text(report->set, import->name));
		json_number(json, "self_ns", import->self_ns / report->import_runs);
		json_number(json, "ns", import->ns / report->import_runs);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_system_calls(yajl_gen json, const struct time_report *report, bool by_path)
{
	const struct system_call_totals *totals = &report->system_calls;
	const char *member = by_path ? "files" : "syscalls";
	const struct system_call_total *list = by_path ? totals->paths : totals->names;

	if (!totals->runs) {
		json_null(json, member);
		return;
	}
	json_begin_array(json, member);
	array_each(total, list) {
		json_begin_object(json, NULL);
		json_string(json, by_path ? "path" : "name", trace_text(report->set, total->key));
		json_number(json, "count", howmany(total->count, totals->runs));
		json_number(json, "errors", howmany(total->errors, totals->runs));
		json_number(json, "ns", total->ns / totals->runs);
		if (by_path) {
			json_string(json, "module", total->module);
			json_string(json, "function", total->function);
		}
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_libraries(yajl_gen json, const struct time_report *report)
{
	const uint64_t runs = report->libraries.runs;

	if (!runs) {
		json_null(json, "libraries");
		return;
	}
	json_begin_array(json, "libraries");
	for (size_t index = 0; index < hmlenu(report->libraries.map); index++) {
		const struct library_total *total = &report->libraries.map[index];

		json_begin_object(json, NULL);
		json_string(json, "program", total->key.program);
		json_string(json, "library", total->key.library);
		json_number(json, "loads", howmany(total->loads, runs));
		json_number(json, "failed_tries", howmany(total->failed_tries, runs));
		json_number(json, "relocations", howmany(total->relocations, runs));
		json_number(json, "lookups", howmany(total->lookups, runs));
		json_number(json, "constructors", howmany(total->constructors, runs));
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_uncounted_calls(yajl_gen json, bool as_codes)
{
	json_begin_array(json, as_codes ? "syscalls_left_out_code" : "syscalls_left_out");
	for (const struct uncounted_calls *calls = explain_uncounted_calls; calls->code; calls++)
		json_string(json, NULL, as_codes ? calls->code : calls->text);
	json_end_array(json);
}

static void put_advice(yajl_gen json, const struct time_report *report)
{
	static const char *const kinds[] = {
		[ADVISE_SLEEP] = "sleep",	  [ADVISE_WAIT] = "wait",
		[ADVISE_DISK] = "disk",		  [ADVISE_FUNCTION] = "function",
		[ADVISE_KERNEL] = "kernel",	  [ADVISE_SEARCH] = "search",
		[ADVISE_LOADER] = "loader",	  [ADVISE_CONSTRUCTORS] = "constructors",
		[ADVISE_IMPORT] = "import",	  [ADVISE_EXIT] = "exit",
		[ADVISE_PROCESSES] = "processes", [ADVISE_PROCESSOR] = "processor",
		[ADVISE_PREFETCH] = "prefetch",
	};

	json_begin_array(json, "advice");
	array_each(advice, report->advice) {
		char *text = explain_advice_text(report, advice);

		json_begin_object(json, NULL);
		json_string(json, "kind", kinds[advice->kind]);
		json_number(json, "gain_ns", advice->gain_ns);
		json_string(json, "text", text);
		json_end_object(json);
		free(text);
	}
	json_end_array(json);
}

void explain_json(FILE *output, const struct time_report *report)
{
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	json_number(json, "runs", report->explanation.runs);
	json_number(json, "wall_ns", report->explanation.wall_ns);
	put_causes(json, &report->explanation);
	put_path(json, report->explanation.path);
	put_system_calls(json, report, false);
	put_system_calls(json, report, true);
	put_uncounted_calls(json, false);
	put_uncounted_calls(json, true);
	put_imports(json, report);
	put_libraries(json, report);
	put_advice(json, report);
	json_number(json, "lost_samples", report->explanation.lost_samples);
	caveats_put_json(json, explain_caveats(report));
	json_end_object(json);
	json_close(json, output);
}
