/* Advice and caveats in sentences, each with its evidence. */
#include "collector/analysis/module_match.h"
#include "collector/report/faults.h"
#include "collector/report/text.h"
#include <ctype.h>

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
		[PHASE_AFTER_MARK] = "after ", [PHASE_DESTRUCTORS] = "destructors",
		[PHASE_EXIT] = "exit"
	};

	return memory_format("%s%s", names[row->phase], trace_text(set, row->mark) ?: "");
}

static double percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* The table has a row for each section, so where code has several, this names the busiest. */
static char *describe_code_faults(const struct fault_report *report, const struct advice *advice)
{
	const struct fault_counts all = advice->usage->in_code;
	const struct place_row *row = report->summary.by_section;
	char *text = memory_format("%s minor and %s major faults", format_count(all.minor).text,
				   format_count(all.major).text);
	char *part;

	/* There is such a row, since the advice is about faults in code. */
	while (row->area != advice->area || !row->extent || !row->extent->is_code)
		row++;
	if (faults_of(row->counts) == faults_of(all))
		return text;
	part = memory_format("(%s and %s in %s)", format_count(row->counts.minor).text,
			     format_count(row->counts.major).text,
			     faults_section_name(report->set, row));
	text_append(&text, " ", part);
	free(part);
	return text;
}

static char *advise_order(const struct fault_report *report, const struct advice *advice,
			  const char *name)
{
	char *faults = describe_code_faults(report, advice);
	char *text = memory_format(
		"Order the functions of %s. Its code took %s, and four fifths of those are "
		"scattered over %s of its %s. %s its calls, and relink it with `onset link`.",
		name, faults, format_size(advice->spread).text, format_size(advice->code_size).text,
		advice->has_low_coverage ? "Much of it cannot be traced, so build it with "
					   "-fasynchronous-unwind-tables, record"
					 : "Record");

	free(faults);
	return text;
}

/* Its terms add up to the advice's faults, and each is or names a figure of the table. */
static char *describe_relocating(const struct area_usage *usage)
{
	static const char *const places[RELOCATION_PART_COUNT] = { ".data.rel.ro", ".rela.dyn",
								   ".data and the GOT" };
	char *text = NULL;

	for (int part = 0; part < RELOCATION_PART_COUNT; part++) {
		const struct relocation_faults faults = usage->relocating[part];
		const uint64_t by_loader = faults_of(faults.by_loader);

		if (!by_loader)
			continue;
		text_append(&text, ", ", format_count(by_loader).text);
		if (by_loader != faults.all)
			text_append(&text, " of the ", format_count(faults.all).text);
		text_append(&text, " in ", places[part]);
	}
	return text;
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
	char *places = describe_relocating(advice->usage);
	char *text = memory_format("Relocating %s takes %s, %.0f%% of all, with %s.%s%s", name,
				   format_amount(advice->faults, "fault", "faults").text,
				   percent(advice->faults, all), places,
				   !(area->flags & AREA_IS_PROGRAM) ? ""
				   : advice->is_go ? " Building with -buildmode=exe would spare "
						     "most of them, but gives up a random address."
						   : " A non-PIE link (-no-pie) would spare most "
						     "of them, but gives up a random address.",
				   area->flags & AREA_HAS_PACKED_RELOCATIONS ||
						   !area->relative_relocations || advice->is_go
					   ? ""
					   : packing);

	free(places);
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
		: advice->has_low_coverage
			? " (too little of it is traced to tell whether it is called)"
			: " (-e calls,faults shows whether it is called at all)");
}

static char *advise(const struct fault_report *report, const struct advice *advice)
{
	const uint64_t all = faults_of(report->summary.total.counts);
	const char *name = base_name(trace_text(report->set, advice->area->path));
	char *text = advice->kind == ADVICE_ORDER	  ? advise_order(report, advice, name)
		     : advice->kind == ADVICE_RELOCATIONS ? advise_on_relocations(advice, name, all)
							  : advise_on_library(advice, name, all);
	char *gain =
		memory_format("That would save about %.*f ms of a run of %s%s.",
			      advice->gain_ns < 10000000 ? 1 + (advice->gain_ns < 1000000) : 0,
			      (double)advice->gain_ns / 1e6,
			      format_duration(report->summary.wall_ns / report->summary.runs).text,
			      advice->kind != ADVICE_UNUSED_LIBRARY && advice->is_of_system
				      ? ", and means rebuilding the system's package"
				      : "");

	text_append(&text, " ", gain);
	free(gain);
	return text;
}

char **faults_advice_texts(const struct fault_report *report)
{
	const uint64_t all = faults_of(report->summary.total.counts);
	const struct place_row *largest = report->summary.by_section;
	char **texts = NULL;

	array_each(advice, report->advice)
		arrput(texts, advise(report, advice));
	if (!texts && largest)
		arrput(texts, memory_format("Nothing is worth doing at link time. No order, change "
					    "of relocations or "
					    "dropped library that is possible here would save "
					    "much. The largest part, %s of %s, is in %s.",
					    format_count(faults_of(largest->counts)).text,
					    format_amount(all, "fault", "faults").text,
					    faults_section_name(report->set, largest)));
	return texts;
}

/* Takes over the text. */
static void add_caveat(struct caveat **caveats, const char *code, char *text)
{
	arrput(*caveats, ((struct caveat){ code, text }));
}

static void add_refusal_of_perf(struct caveat **caveats, const struct trace_set *set)
{
	for (text_id text = NO_TEXT + 1; text < arrlenu(set->texts); text++) {
		if (!strcmp(trace_reason_code(set, text), FAULTS_REFUSED_CODE)) {
			char *sentence = memory_format("%s.", trace_text(set, text));

			*sentence = (char)toupper((unsigned char)*sentence);
			add_caveat(caveats, FAULTS_REFUSED_CODE, sentence);
			return;
		}
	}
}

struct caveat *faults_caveats(const struct fault_report *report)
{
	const struct fault_summary *summary = &report->summary;
	const struct trace_totals *totals = &report->set->totals;
	struct caveat *caveats = NULL;

	add_refusal_of_perf(&caveats, report->set);
	if (summary->unsampled_processes && !caveats)
		add_caveat(&caveats, "faults_unsampled",
			   memory_format("%s not sampled; `onset show` says why.",
					 format_amount(summary->unsampled_processes, "process was",
						       "processes were")
						 .text));
	if (totals->lost_fault_records)
		add_caveat(
			&caveats, "faults_lost",
			memory_format("%s lost to a full buffer, so faults are missing, and some "
				      "may be put down to the wrong place.",
				      format_amount(totals->lost_fault_records, "record was",
						    "records were")
					      .text));
	if (totals->unsampled_traces)
		add_caveat(&caveats, "traces_sampled",
			   memory_format(
				   "The file holds a sample of the traces, and so of the faults."));
	if (summary->has_calls && summary->by_section)
		add_caveat(
			&caveats, "with_calls",
			memory_format(
				"First calls were recorded too, so the code ran from armed copies. "
				"Those can fault more or less often than the files themselves. For "
				"a plain run's faults in code, record with -e faults alone."));
	return caveats;
}

char **faults_caveat_texts(const struct fault_report *report)
{
	struct caveat *caveats = faults_caveats(report);
	char **texts = NULL;

	array_each(caveat, caveats)
		arrput(texts, caveat->text);
	arrfree(caveats);
	return texts;
}

void texts_free(char **texts)
{
	array_each(text, texts)
		free(*text);
	arrfree(texts);
}
