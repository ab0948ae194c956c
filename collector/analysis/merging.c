#include "collector/analysis/merging.h"

#include "collector/analysis/module_choice.h"
#include "formats/base/parallel.h"
#include "formats/model/trace_compact.h"

#include <sys/param.h>

enum {
	/* One thread adds the files up, and more readers than this would only wait for it. */
	DEFAULT_JOBS = 4,
	/* Traces beyond the reservoir that may gather before they are sampled. */
	SAMPLING_SLACK = 256,
};

static bool needs_a_module(const struct merging *merging)
{
	return merging->loader.native_files && (merging->pattern || merging->is_for_llvm);
}

/*
 * Sampling between files bounds memory. It cannot be done where a module is still to be chosen,
 * since only that module's traces may compete for a place.
 */
static void sample_early(void *context)
{
	struct merging *merging = context;
	struct trace_set *set = merging->loader.set;
	const uint64_t size = merging->limits.reservoir_size;

	if (!needs_a_module(merging) &&
	    trace_samples(set) / 2 > saturating_add(size, SAMPLING_SLACK))
		merging->unsampled += sampling_keep(set, size);
}

static int keep_module(struct merging *merging, struct error *error)
{
	struct trace_set *set = merging->loader.set;
	struct module_choice choice = { 0 };
	const int result = module_choose(set, merging->pattern, &choice, error);

	if (!result)
		merging->unrelated = sampling_keep_callers(set, choice.is_chosen);
	merging->estimates_seen = merging->unrelated && set->totals.unsampled_traces;
	if (!result && merging->is_for_llvm)
		sampling_keep_calls(set, choice.is_chosen);
	free(choice.is_chosen);
	return result;
}

static int reduce(struct merging *merging, struct error *error)
{
	struct trace_set *set = merging->loader.set;
	const bool samples = merging->limits.reservoir_size != NO_LIMIT;
	const int result = needs_a_module(merging) ? keep_module(merging, error) : 0;

	if (result)
		return result;
	merging->unsampled += sampling_keep(set, merging->limits.reservoir_size);
	merging->cut = sampling_cut(set, merging->limits.max_length);
	if (samples)
		sampling_sort_runs(set);
	if (samples || merging->cut || needs_a_module(merging) || merging->loader.skipped_files)
		trace_compact(set);
	return 0;
}

int merging_run(struct merging *merging, const struct input_name *names, struct error *error)
{
	struct loader *loader = &merging->loader;

	loader->jobs = loader->jobs ?: MIN(parallel_processors(), DEFAULT_JOBS);
	loader->after_each = sample_early;
	loader->context = merging;
	return loader_load(loader, names, error) ?: reduce(merging, error);
}
