#include "collector/analysis/loading_stretches.h"

#include "formats/base/search.h"

#include <sys/param.h>

/* Usual costs, by which a time that could not be measured in parts is divided. */
enum {
	EXEC_NS = 500000,
	SEARCH_NS = 35000,
	TRY_NS = 2500,
	MAPPING_NS = 25000,
	RELOCATING_NS = 20000,
	RELOCATION_NS = 15,
	LOOKUP_NS = 300,
};

#define NO_GROUP SIZE_MAX

/* The stages that have one stretch of time, and the group around them. */
struct stage_group {
	const struct loading_stage *first;
	size_t count, outer;
};

static bool shares_time(const struct loading_stage *a, const struct loading_stage *b)
{
	return a->is_shared && b->is_shared && a->thread == b->thread &&
	       a->start_ns == b->start_ns && a->end_ns == b->end_ns;
}

/* The innermost that is still open at that time, from this one outwards. */
static size_t find_open(const struct stage_group *groups, size_t index, uint32_t thread,
			uint64_t time_ns)
{
	while (index != NO_GROUP &&
	       (groups[index].first->thread != thread || groups[index].first->end_ns <= time_ns))
		index = groups[index].outer;
	return index;
}

struct loading_outline loading_outline_of(const struct trace_set *set,
					  const struct trace_image *image)
{
	struct loading_outline outline = { set, image->start_ns,
					   .stages = loading_stages_of(image) };

	array_each(stage, outline.stages) {
		const size_t last = arrlenu(outline.groups) - 1;
		const struct stage_group group = {
			stage, 1, find_open(outline.groups, last, stage->thread, stage->start_ns)
		};

		if (last != NO_GROUP && shares_time(outline.groups[last].first, stage))
			outline.groups[last].count++;
		else
			arrput(outline.groups, group);
	}
	return outline;
}

void loading_outline_free(struct loading_outline *outline)
{
	arrfree(outline->stages);
	arrfree(outline->groups);
}

struct loading_stretch loading_stretch_at(const struct loading_outline *outline, uint32_t thread,
					  uint64_t time_ns)
{
	const struct stage_group *groups = outline->groups;
	const size_t begun = partition_point(
		group, groups, arrlenu(groups),
		group->first->thread < thread ||
			(group->first->thread == thread && group->first->start_ns <= time_ns));
	const size_t open = find_open(groups, begun - 1, thread, time_ns);
	const uint64_t next_ns = begun < arrlenu(groups) && groups[begun].first->thread == thread
					 ? groups[begun].first->start_ns
					 : UINT64_MAX;

	if (open == NO_GROUP)
		return (struct loading_stretch){ .end_ns = next_ns };
	return (struct loading_stretch){ groups[open].first, groups[open].count,
					 MIN(next_ns, groups[open].first->end_ns) };
}

static void add_estimates(struct loader_share **shares, const struct loading_stage *stage,
			  const char *library)
{
	const uint64_t count = stage->count, lookups = stage->subcount;
	struct loader_share share = { loader_relocating, library,
				      RELOCATING_NS + count * RELOCATION_NS, true };

	if (stage->work == STAGE_SEARCH)
		share = (struct loader_share){ loader_searching, library,
					       SEARCH_NS + count * TRY_NS, stage->is_shared };
	else if (stage->work == STAGE_MAPPING)
		share = (struct loader_share){ loader_mapping, library, MAPPING_NS,
					       stage->is_shared };
	else
		arrput(*shares, ((struct loader_share){ loader_binding, library,
							lookups * LOOKUP_NS, true }));
	arrput(*shares, share);
}

static void scale(struct loader_share *shares, uint64_t ns)
{
	double estimates_ns = 0, passed_ns = 0;
	uint64_t given_ns = 0;

	array_each(share, shares)
		estimates_ns += (double)share->ns;
	array_each(share, shares) {
		passed_ns += (double)share->ns;
		share->ns =
			(share == &arrlast(shares)
				 ? ns
				 : MIN(ns, (uint64_t)((double)ns * (passed_ns / estimates_ns)))) -
			given_ns;
		given_ns += share->ns;
	}
}

void loading_divide(struct loading_outline *outline, struct loading_stretch stretch,
		    const struct code_site *site, uint64_t ns, struct loader_share **shares)
{
	const struct loading_stage *first = stretch.stages;

	array_clear(*shares);
	if (!first->is_shared && first->work == STAGE_RELOCATION && site && site->loader_work) {
		struct loader_share share = { .library = trace_text(outline->set, first->library),
					      .ns = ns };

		/* The relocations that need a symbol come after all the others. */
		outline->binding = site->loader_work == loader_binding ? first : outline->binding;
		share.work = outline->binding == first ? loader_binding : loader_relocating;
		arrput(*shares, share);
		return;
	}
	if (first->is_shared && first->start_ns == outline->image_start_ns)
		arrput(*shares, ((struct loader_share){ .ns = EXEC_NS }));
	for (const struct loading_stage *stage = first; stage < first + stretch.count; stage++)
		add_estimates(shares, stage, trace_text(outline->set, stage->library));
	scale(*shares, ns);
}
