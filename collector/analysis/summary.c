#include "collector/analysis/summary.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"

static uint64_t percentile(const uint64_t *sorted, unsigned percent)
{
	return sorted[(arrlenu(sorted) * percent + 99) / 100 - 1];
}

static struct spread spread_of(uint64_t *values)
{
	if (!values)
		return (struct spread){ 0 };
	array_sort(values, compare_uint64);
	return (struct spread){ percentile(values, 50), percentile(values, 90),
				percentile(values, 99), percentile(values, 100) };
}

static int most_run_first(const void *left, const void *right)
{
	const struct program_summary *a = left, *b = right;

	return COMPARE(b->execs, a->execs) ?: COMPARE(a->exe, b->exe);
}

struct program_samples {
	text_id key;
	struct program_summary summary;
	uint64_t *times, *calls;
};

static void sample_image(const struct delays *delays, const struct trace_image *image,
			 struct program_samples *program)
{
	program->summary.failures += image_has_failed(image);
	if (image->origin == ORIGIN_FORK) {
		program->summary.forks++;
		return;
	}
	program->summary.execs++;
	if (image->end != END_RUNNING && image->origin != ORIGIN_IMPORTED)
		arrput(program->times,
		       undelayed_time(delays, image, image->start_ns, image->end_ns));
	if (image_has_calls(delays->set, image))
		arrput(program->calls, image->calls.count);
}

struct program_summary *summarise_programs(const struct trace_set *set)
{
	struct program_summary *summaries = NULL;
	struct program_samples *programs = NULL;
	struct delays delays = delays_find(set);

	array_each(image, set->images) {
		if (hmgeti(programs, image->exe) < 0)
			hmputs(programs, ((struct program_samples){ .key = image->exe }));
		sample_image(&delays, image, hmgetp(programs, image->exe));
	}
	for (size_t index = 0; index < hmlenu(programs); index++) {
		struct program_samples *program = &programs[index];

		program->summary.exe = program->key;
		program->summary.timed = arrlenu(program->times);
		program->summary.time_ns = spread_of(program->times);
		program->summary.counted = arrlenu(program->calls);
		program->summary.calls = spread_of(program->calls);
		arrput(summaries, program->summary);
		arrfree(program->times);
		arrfree(program->calls);
	}
	delays_free(&delays);
	hmfree(programs);
	array_sort(summaries, most_run_first);
	return summaries;
}

struct gap_key {
	uint32_t kind, path, reason;
};

struct gap_entry {
	struct gap_key key;
	struct gap value;
};

static void count_gap(struct gap_entry **entries, enum gap_kind kind, text_id path, text_id reason,
		      uint64_t count)
{
	const struct gap_key key = { kind, path, reason };
	const struct gap earlier = hmget(*entries, key);

	hmput(*entries, key,
	      ((struct gap){ kind, path, reason, earlier.images + 1,
			     .count = saturating_add(earlier.count, count) }));
}

static int worst_gap_first(const void *left, const void *right)
{
	const struct gap *a = left, *b = right;

	return COMPARE(a->kind, b->kind)       ?:
	       COMPARE(b->images, a->images)   ?: COMPARE(b->code_bytes - b->covered_bytes, a->code_bytes - a->covered_bytes) ?:
	       COMPARE(a->path, b->path) ?:
						 COMPARE(a->reason, b->reason);
}

struct gap *summarise_gaps(const struct trace_set *set)
{
	struct gap_entry *entries = NULL;
	struct gap *gaps = NULL;

	array_each(image, set->images) {
		if (image->lost_events)
			count_gap(&entries, GAP_LOST_EVENTS, image->exe, NO_TEXT,
				  image->lost_events);
		if (image->unprobed_reason)
			count_gap(&entries, GAP_NOT_PROBED, image->exe, image->unprobed_reason, 1);
		array_each(load, image->loads)
			if (load->untraced_reason)
				count_gap(&entries, GAP_NOT_TRACED, set->modules[load->module].path,
					  load->untraced_reason, 1);
		array_each(note, image->notes)
			count_gap(&entries, GAP_NOTE, image->exe, note->reason, note->count);
		array_each(stream, image->details ? image->details->streams : NULL)
			if (!stream->kind)
				count_gap(&entries, GAP_UNKNOWN_KIND, image->exe,
					  stream->unknown_name, 1);
	}
	for (size_t index = 0; index < hmlenu(entries); index++)
		arrput(gaps, entries[index].value);
	hmfree(entries);
	array_each(module, set->modules)
		if (coverage_is_low(&module->coverage))
			arrput(gaps, ((struct gap){ GAP_LOW_COVERAGE, module->path,
						    .covered_bytes = module->coverage.covered_bytes,
						    .code_bytes = module->coverage.code_bytes }));
	array_sort(gaps, worst_gap_first);
	return gaps;
}

uint64_t *summarise_called(const struct trace_set *set)
{
	uint64_t *called = memory_zeroed(arrlenu(set->modules), sizeof(*called));
	struct {
		struct place {
			uint64_t module, address;
		} key;
	} *met = NULL;

	/* A function is in the set only because some image called it, but once for each name. */
	array_each(function, set->functions)
		hmputs(met, (__typeof__(*met)){ { function->module, function->address } });
	for (size_t index = 0; index < hmlenu(met); index++)
		called[met[index].key.module]++;
	hmfree(met);
	return called;
}

uint64_t *summarise_waits(const struct trace_set *set)
{
	uint64_t *waits = memory_zeroed(arrlenu(set->runs), sizeof(*waits));

	array_each(image, set->images)
		waits[image->run] = saturating_add(waits[image->run], image->waited_ns);
	return waits;
}
