#include "collector/analysis/fault_advice.h"

#include "collector/analysis/go_areas.h"
#include "collector/analysis/module_match.h"

#include <sys/param.h>

enum {
	/* One fault may map this much, and hides every other touch in it. */
	FAULT_AROUND_BYTES = 64 << 10,
	/* The least faults per start-up that are worth advice. */
	MIN_CODE_FAULTS = 16,
	MIN_RELOCATION_FAULTS = 16,
	MIN_LIBRARY_FAULTS = 3,
	/* The least gain, as a share of the time of all faults and of the wall time. */
	MIN_FAULT_TIME_PERCENT = 5,
	MIN_WALL_TIME_PERCENT = 1,
	MIN_WALL_TIME_PERCENT_FOR_SYSTEM = 10, /* since a package has to be rebuilt */
	/* Round figures. A fault in code maps its neighbours too. */
	MINOR_FAULT_NS = 4000,
	MINOR_CODE_FAULT_NS = 8000,
};

/* An ordered program still takes some of its faults in code. */
#define SHARE_SAVED_BY_ORDER 0.8

static double cost_of(const struct fault_summary *summary, struct fault_counts counts,
		      double minor_ns)
{
	return (double)counts.minor * minor_ns +
	       (double)counts.major * MAX((double)summary->major_fault_ns, minor_ns);
}

/* Sets the advice's gain from that of all runs, and returns whether it matters. */
static bool weigh(struct advice *advice, const struct fault_summary *summary, double gain_ns)
{
	const int wall_percent = advice->is_of_system && advice->kind != ADVICE_UNUSED_LIBRARY
					 ? MIN_WALL_TIME_PERCENT_FOR_SYSTEM
					 : MIN_WALL_TIME_PERCENT;

	advice->gain_ns =
		(uint64_t)(MIN(gain_ns, (double)summary->wall_ns / 2) / (double)summary->runs);
	return gain_ns * 100 >= MIN_FAULT_TIME_PERCENT *
					cost_of(summary, summary->total.counts, MINOR_FAULT_NS) &&
	       gain_ns * 100 >= wall_percent * (double)summary->wall_ns;
}

/* An ordered program has its faults in one small part of its code. */
static bool is_scattered(struct advice *advice, const struct fault_summary *summary,
			 uint64_t *addresses)
{
	const size_t count = arrlenu(addresses);

	/* Go's linker takes no order. */
	if (advice->is_go || advice->code_size < LARGE_CODE_BYTES ||
	    count < MIN_CODE_FAULTS * advice->usage->start_ups)
		return false;
	array_sort(addresses, compare_uint64);
	advice->kind = ADVICE_ORDER;
	advice->faults = count;
	advice->spread = addresses[count - 1 - count / 10] - addresses[count / 10];
	return advice->spread > advice->code_size / 2 &&
	       weigh(advice, summary,
		     SHARE_SAVED_BY_ORDER *
			     cost_of(summary, advice->usage->in_code, MINOR_CODE_FAULT_NS));
}

static bool is_busy_relocating(struct advice *advice, const struct fault_summary *summary)
{
	const uint32_t flags = advice->area->flags;
	const bool can_pack = !(flags & AREA_HAS_PACKED_RELOCATIONS) && !advice->is_go;
	double gain_ns = 0;

	advice->kind = ADVICE_RELOCATIONS;
	advice->faults = 0;
	for (int part = 0; part < RELOCATION_PART_COUNT; part++) {
		const struct fault_counts counts = advice->usage->relocating[part].by_loader;

		advice->faults += faults_of(counts);
		/* A library must stay movable, so it can only save the reading of its table. */
		if (flags & AREA_IS_PROGRAM || (can_pack && part == RELOCATION_TABLE))
			gain_ns += cost_of(summary, counts, MINOR_FAULT_NS);
	}
	return flags & AREA_IS_MOVABLE &&
	       advice->faults >= MIN_RELOCATION_FAULTS * advice->usage->start_ups &&
	       weigh(advice, summary, gain_ns);
}

struct call_use {
	bool is_traced, has_low_coverage, is_called_after_start;
};

/* For each text that is a module's path. */
static struct call_use *find_call_uses(const struct trace_set *set)
{
	struct call_use *uses = memory_zeroed(arrlenu(set->texts), sizeof(*uses));

	array_each(image, set->images) {
		const uint64_t main_ns = image->details ? image->details->main_ns : 0;

		array_each(load, image->loads) {
			const struct trace_module *module = &set->modules[load->module];

			uses[module->path].is_traced |= !load->untraced_reason;
			uses[module->path].has_low_coverage |= coverage_is_low(&module->coverage);
		}
		for (struct call_reader reader = calls_read(&image->calls); calls_next(&reader);)
			uses[set->modules[set->functions[reader.call.function].module].path]
				.is_called_after_start |=
				reader.call.time_ns >= main_ns &&
				!trace_is_unloading(image->details, reader.call.time_ns);
	}
	return uses;
}

static bool is_barely_used(struct advice *advice, const struct fault_summary *summary,
			   struct call_use use)
{
	advice->kind = ADVICE_UNUSED_LIBRARY;
	advice->faults = faults_of(advice->usage->counts);
	advice->knows_calls = use.is_traced && !use.has_low_coverage;
	return !(advice->area->flags & AREA_IS_PROGRAM) && !advice->usage->after_start &&
	       !use.is_called_after_start &&
	       (advice->knows_calls || advice->code_size > FAULT_AROUND_BYTES) &&
	       advice->faults >= MIN_LIBRARY_FAULTS * advice->usage->start_ups &&
	       weigh(advice, summary, cost_of(summary, advice->usage->counts, MINOR_FAULT_NS));
}

/* No user can drop these two, or is going to relink them. */
static bool is_c_library_or_loader(const struct trace_set *set, const struct trace_area *area)
{
	return !strncmp(base_name(trace_text(set, area->path)), "libc.so", strlen("libc.so")) ||
	       area_is_loader(set, area);
}

static bool is_of_system(const char *path)
{
	static const char *const starts[] = { "/usr/bin/", "/usr/sbin/", "/usr/lib",
					      "/bin/",	   "/sbin/",	 "/lib" };

	for (size_t index = 0; index < COUNT_OF(starts); index++)
		if (!strncmp(path, starts[index], strlen(starts[index])))
			return true;
	return false;
}

static int largest_gain_first(const void *left, const void *right)
{
	const struct advice *a = left, *b = right;

	return COMPARE(b->gain_ns, a->gain_ns) ?: COMPARE(a->area, b->area) ?: COMPARE(a->kind, b->kind);
}

struct advice *faults_advise(const struct trace_set *set, struct fault_summary *summary)
{
	struct call_use *uses = find_call_uses(set);
	struct advice *all = NULL;

	array_each(area, set->areas) {
		struct area_usage *usage = &summary->usage[area - set->areas];
		struct advice advice = { .area = area,
					 .usage = usage,
					 .is_of_system = is_of_system(trace_text(set, area->path)),
					 .has_low_coverage = uses[area->path].has_low_coverage };

		if (!(area->flags & AREA_IS_DESCRIBED) || !usage->start_ups ||
		    is_c_library_or_loader(set, area))
			continue;
		array_each(section, area->sections)
			advice.code_size += section->is_code ? section->size : 0;
		advice.is_go = area_is_go(set, area);
		if (is_barely_used(&advice, summary, uses[area->path])) {
			arrput(all, advice);
			continue;
		}
		if (is_scattered(&advice, summary, usage->code_addresses))
			arrput(all, advice);
		if (is_busy_relocating(&advice, summary))
			arrput(all, advice);
	}
	free(uses);
	array_sort(all, largest_gain_first);
	return all;
}
