/* The tables and the advice of `onset faults`. */
#include "collector/page/parts.h"
#include "collector/report/text.h"

static void put_row(struct page_writer *writer, const char *name, const char *module,
		    struct fault_counts counts, bool is_known)
{
	page_put_text(writer, "name", name);
	page_put_text(writer, "module", module);
	json_optional_number(writer->json, "minor", is_known, counts.minor);
	json_optional_number(writer->json, "major", is_known, counts.major);
}

static void put_section(struct page_writer *writer, const void *set, const void *row)
{
	const struct place_row *place = row;

	put_row(writer, faults_section_name(set, place), trace_text(set, place->area->path),
		place->counts, true);
}

static void put_symbol(struct page_writer *writer, const void *set, const void *row)
{
	const struct place_row *place = row;
	char *name =
		text_demangle(place->extent ? trace_text(set, place->extent->name) : "(no symbol)");

	put_row(writer, name, trace_text(set, place->area->path), place->counts, true);
	if (place->extent) {
		json_number(writer->json, "address", place->extent->address);
		json_number(writer->json, "size", place->extent->size);
	}
	free(name);
}

static void put_phase(struct page_writer *writer, const void *set, const void *row)
{
	const struct phase_row *phase = row;
	char *name = faults_phase_name(set, phase);

	put_row(writer, name, NULL, phase->counts, true);
	free(name);
}

static void put_program(struct page_writer *writer, const void *set, const void *row)
{
	const struct process_row *program = row;

	put_row(writer, trace_text(set, program->image->exe), NULL, program->counts,
		program->is_sampled || faults_of(program->counts));
}

static void put_sentence(struct page_writer *writer, const void *unused, const void *row)
{
	(void)unused;
	page_put_text(writer, "text", *(char *const *)row);
}

/* Frees the texts. */
static void put_sentences(struct page_writer *writer, const char *key, char **texts)
{
	page_put_list(writer, key, texts, LIMIT_ROWS, put_sentence, NULL);
	texts_free(texts);
}

void page_put_faults(struct page_writer *writer, const struct study *study)
{
	const struct fault_summary *summary = &study->faults.summary;
	const struct process_row *total = &summary->total;
	const bool is_sampled = total->is_sampled || faults_of(total->counts);
	const bool is_counted = summary->uncounted_processes < total->processes;
	const struct trace_set *set = study->set;
	yajl_gen json = writer->json;

	if (!summary->runs) {
		json_null(json, "faults");
		return;
	}
	json_begin_object(json, "faults");
	json_optional_number(json, "minor", is_sampled, total->counts.minor);
	json_optional_number(json, "major", is_sampled, total->counts.major);
	json_number(json, "in_probe", faults_of(total->in_probe));
	json_optional_number(json, "kernel_minor", is_counted, total->kernel.minor);
	json_optional_number(json, "kernel_major", is_counted, total->kernel.major);
	json_number(json, "uncounted", summary->uncounted_processes);
	put_sentences(writer, "advice", faults_advice_texts(&study->faults));
	put_sentences(writer, "notes", faults_caveat_texts(&study->faults));
	page_put_list(writer, "sections", summary->by_section, LIMIT_ROWS, put_section, set);
	page_put_list(writer, "symbols", summary->by_symbol, LIMIT_ROWS, put_symbol, set);
	page_put_list(writer, "instructions", summary->by_instruction, LIMIT_ROWS, put_symbol, set);
	page_put_list(writer, "phases", summary->by_phase, LIMIT_ROWS, put_phase, set);
	page_put_list(writer, "programs", summary->by_program, LIMIT_ROWS, put_program, set);
	json_end_object(json);
}
