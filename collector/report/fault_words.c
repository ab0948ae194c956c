/* Advice and caveats in sentences, each with its evidence. */
#include "collector/analysis/module_match.h"
#include "collector/report/faults.h"
#include "collector/report/text.h"

enum {
	RELA_ENTRY_BYTES = 24
};

const char *faults_section_name(const struct trace_set *set, const struct place_row *row)
{
	const char *path = trace_text(set, row->area->path);

	if (row->extent)
		return trace_text(set, row->extent->name);
	if (*path == '[')
		return path;
	return row->area->sections ? "[headers and padding]" : "[file]";
}

char *faults_phase_name(const struct trace_set *set, const struct phase_row *row)
{
	static const char *const names[] = {
		[PHASE_LOADER] = "loader",     [PHASE_CONSTRUCTORS] = "constructors",
		[PHASE_MAIN] = "main",	       [PHASE_UNSPLIT] = "not probed",
		[PHASE_AFTER_MARK] = "after ", [PHASE_DESTRUCTORS] = "destructors"
	};

	return memory_format("%s%s", names[row->phase], trace_text(set, row->mark) ?: "");
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

static char *advise_order(const struct advice *advice, const char *name)
{
	return memory_format(
		"Order the functions of %s. Its code took %s, %s of them major, and four "
		"fifths of those are scattered over %s of its %s. Record its calls, and "
		"relink it with `onset link`.",
		name, format_amount(advice->faults, "fault", "faults").text,
		format_count(advice->usage->in_code.major).text, format_size(advice->spread).text,
		format_size(advice->code_size).text);
}

static char *advise_on_relocations(const struct advice *advice, const char *name, uint64_t all)
{
	const struct trace_area *area = advice->area;
	char *packing = memory_format(
		" Linking with -Wl,-z,pack-relative-relocs would shrink the %s that list its %s.",
		format_size(saturating_multiply(area->relative_relocations, RELA_ENTRY_BYTES)).text,
		format_amount(area->relative_relocations, "relative relocation",
			      "relative relocations")
			.text);
	char *text = memory_format(
		"Relocating %s takes %s, %.0f%% of all, with %s in .data.rel.ro.%s%s", name,
		format_amount(advice->faults, "fault", "faults").text, percent(advice->faults, all),
		format_count(advice->usage->in_relro).text,
		area->flags & AREA_IS_PROGRAM ? " A non-PIE link (-no-pie) would spare most of "
						"them, but gives up a random address."
					      : "",
		area->flags & AREA_HAS_PACKED_RELOCATIONS || !area->relative_relocations ? ""
											 : packing);

	free(packing);
	return text;
}

static char *advise_on_library(const struct advice *advice, const char *name, uint64_t all)
{
	return memory_format(
		"%s is loaded but barely used. It takes %s, %.0f%% of all, and none after "
		"main has begun%s. Load it with dlopen when it is needed, or drop it "
		"(-Wl,--as-needed).",
		name, format_amount(advice->faults, "fault", "faults").text,
		percent(advice->faults, all),
		advice->knows_calls ? ", nor has it a first call then"
				    : " (-e calls,faults shows whether it is called at all)");
}

char **faults_advice_texts(const struct fault_report *report)
{
	const uint64_t all = faults_of(report->summary.total.counts);
	const struct place_row *largest = report->summary.by_section;
	char **texts = NULL;

	array_each(advice, report->advice) {
		const char *name = base_name(trace_text(report->set, advice->area->path));

		arrput(texts, advice->kind == ADVICE_ORDER ? advise_order(advice, name)
			      : advice->kind == ADVICE_RELOCATIONS
				      ? advise_on_relocations(advice, name, all)
				      : advise_on_library(advice, name, all));
	}
	if (!texts && largest)
		arrput(texts,
		       memory_format(
			       "Nothing is worth doing at link time. No large code is "
			       "scattered, relocations are a small part, and no unused library "
			       "costs much. The largest part, %s of %s, is in %s.",
			       format_count(faults_of(largest->counts)).text,
			       format_amount(all, "fault", "faults").text,
			       faults_section_name(report->set, largest)));
	return texts;
}

static void add_refusal(char ***texts, const struct trace_set *set)
{
	static const char start[] = "page faults are not sampled";

	array_each(text, set->texts) {
		if (text->bytes && !strncmp(text->bytes, start, strlen(start))) {
			arrput(*texts, memory_format("P%s.", text->bytes + 1));
			return;
		}
	}
}

char **faults_caveat_texts(const struct fault_report *report)
{
	const struct fault_summary *summary = &report->summary;
	const struct trace_totals *totals = &report->set->totals;
	char **texts = NULL;

	add_refusal(&texts, report->set);
	if (summary->unsampled_processes && !texts)
		arrput(texts, memory_format("%s not sampled; `onset show` says why.",
					    format_amount(summary->unsampled_processes,
							  "process was", "processes were")
						    .text));
	if (totals->lost_fault_records)
		arrput(texts,
		       memory_format("%s lost to a full buffer, so faults are missing, and some "
				     "may be put down to the wrong place.",
				     format_amount(totals->lost_fault_records, "record was",
						   "records were")
					     .text));
	if (totals->unsampled_traces)
		arrput(texts,
		       memory_format(
			       "The file holds a sample of the traces, and so of the faults."));
	if (summary->has_calls && summary->by_section)
		arrput(texts,
		       memory_format(
			       "First calls were recorded too. That writes to each page of code "
			       "that runs, so there are far more faults in code than in a plain "
			       "run. Record with -e faults alone to count those."));
	return texts;
}

void texts_free(char **texts)
{
	array_each(text, texts)
		free(*text);
	arrfree(texts);
}
