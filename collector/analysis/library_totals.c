#include "collector/analysis/library_totals.h"

#include "formats/model/loading.h"

static void add(struct library_total *total, const struct library_total *more)
{
	total->loads += more->loads;
	total->failed_tries += more->failed_tries;
	total->library_path_tries += more->library_path_tries;
	total->relocations += more->relocations;
	total->lookups += more->lookups;
	total->constructors += more->constructors;
}

static struct library_total total_of(const struct loading_stage *stage)
{
	switch (stage->work) {
	case STAGE_SEARCH:
		return (struct library_total){ .failed_tries = stage->count,
					       .library_path_tries = stage->subcount };
	case STAGE_RELOCATION:
		return (struct library_total){ .loads = 1,
					       .relocations = stage->count,
					       .lookups = stage->subcount };
	case STAGE_CONSTRUCTORS:
		return (struct library_total){ .constructors = stage->count };
	default:
		return (struct library_total){ 0 };
	}
}

struct library_totals library_totals_sum(const struct trace_set *set)
{
	struct library_totals totals = { 0 };
	uint32_t last_run = 0;

	array_each(image, set->images) {
		struct loading_stage *stages = loading_stages_of(image);

		if (!stages)
			continue;
		totals.runs += !totals.runs || image->run != last_run;
		last_run = image->run;
		array_each(stage, stages) {
			const struct library_key key = { trace_text(set, image->exe),
							 trace_text(set, stage->library) };
			const struct library_total more = total_of(stage);

			if (hmgeti(totals.map, key) < 0)
				hmputs(totals.map, (struct library_total){ .key = key });
			add(hmgetp(totals.map, key), &more);
		}
		arrfree(stages);
	}
	return totals;
}

struct library_total library_totals_of(const struct library_totals *totals, const char *program,
				       const char *library)
{
	const struct library_total *map = totals->map;
	struct library_total sum = { .key = { program, library } };

	for (size_t index = 0; index < hmlenu(map); index++)
		if (map[index].key.program == program &&
		    (!library || map[index].key.library == library))
			add(&sum, &map[index]);
	return sum;
}
