#include "collector/report/faults.h"
#include "collector/report/json.h"

static void put_counts(yajl_gen json, struct fault_counts counts, bool is_known)
{
	json_optional_number(json, "minor", is_known, counts.minor);
	json_optional_number(json, "major", is_known, counts.major);
}

static void put_process_counts(yajl_gen json, const struct process_row *row)
{
	const bool is_sampled = row->is_sampled || faults_of(row->counts);

	put_counts(json, row->counts, is_sampled);
	json_optional_number(json, "probe_faults", is_sampled, faults_of(row->in_probe));
	json_optional_number(json, "kernel_minor", row->has_kernel, row->kernel.minor);
	json_optional_number(json, "kernel_major", row->has_kernel, row->kernel.major);
}

static void put_sections(yajl_gen json, const struct trace_set *set, const struct place_row *rows)
{
	json_begin_array(json, "by_section");
	array_each(row, rows) {
		json_begin_object(json, NULL);
		json_string(json, "module", trace_text(set, row->area->path));
		json_string(json, "section", faults_section_name(set, row));
		put_counts(json, row->counts, true);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_symbols(yajl_gen json, const char *key, const struct trace_set *set,
			const struct place_row *rows)
{
	json_begin_array(json, key);
	array_each(row, rows) {
		const struct trace_extent *symbol = row->extent;

		json_begin_object(json, NULL);
		json_string(json, "module", trace_text(set, row->area->path));
		json_string(json, "name", symbol ? trace_text(set, symbol->name) : NULL);
		json_string(json, "kind", !symbol ? NULL : symbol->is_code ? "function" : "data");
		json_optional_number(json, "address", symbol, symbol ? symbol->address : 0);
		put_counts(json, row->counts, true);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_processes(yajl_gen json, const struct trace_set *set,
			  const struct process_row *rows)
{
	json_begin_array(json, "by_process");
	array_each(row, rows) {
		json_begin_object(json, NULL);
		json_number(json, "run", row->image->run);
		json_number(json, "pid", row->image->pid);
		json_string(json, "exe", trace_text(set, row->image->exe));
		put_process_counts(json, row);
		json_end_object(json);
	}
	json_end_array(json);
}

static void put_phases(yajl_gen json, const struct trace_set *set, const struct phase_row *rows)
{
	json_begin_array(json, "by_phase");
	array_each(row, rows) {
		char *name = faults_phase_name(set, row);

		json_begin_object(json, NULL);
		json_string(json, "phase", name);
		json_string(json, "mark", trace_text(set, row->mark));
		put_counts(json, row->counts, true);
		json_end_object(json);
		free(name);
	}
	json_end_array(json);
}

static void put_advice(yajl_gen json, const struct fault_report *report)
{
	static const char *const kinds[] = { [ADVICE_ORDER] = "order",
					     [ADVICE_RELOCATIONS] = "relocations",
					     [ADVICE_UNUSED_LIBRARY] = "unused_library" };
	char **texts = faults_advice_texts(report);

	json_begin_array(json, "advice");
	array_each(text, texts) {
		const struct advice *advice = report->advice ? &report->advice[text - texts] : NULL;

		json_begin_object(json, NULL);
		json_string(json, "kind", advice ? kinds[advice->kind] : "nothing");
		json_string(json, "module",
			    advice ? trace_text(report->set, advice->area->path) : NULL);
		json_optional_number(json, "faults", advice, advice ? advice->faults : 0);
		json_optional_number(json, "gain_ns", advice, advice ? advice->gain_ns : 0);
		json_string(json, "text", *text);
		json_end_object(json);
	}
	json_end_array(json);
	texts_free(texts);
}

void faults_json(FILE *output, const struct fault_report *report)
{
	const struct fault_summary *summary = &report->summary;
	const struct trace_set *set = report->set;
	yajl_gen json = json_open(output);

	json_begin_object(json, NULL);
	json_number(json, "schema", 1);
	put_process_counts(json, &summary->total);
	json_optional_number(json, "lost", summary->by_section || set->totals.lost_fault_records,
			     set->totals.lost_fault_records);
	json_number(json, "runs", summary->runs);
	json_number(json, "cold_runs", summary->cold_runs);
	json_bool(json, "with_calls", summary->has_calls);
	put_sections(json, set, summary->by_section);
	put_symbols(json, "by_function", set, summary->by_symbol);
	put_symbols(json, "by_instruction", set, summary->by_instruction);
	put_processes(json, set, summary->by_process);
	put_phases(json, set, summary->by_phase);
	caveats_put_json(json, faults_caveats(report));
	put_advice(json, report);
	json_end_object(json);
	json_close(json, output);
}
