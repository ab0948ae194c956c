/* What the loader was at, or which constructor ran, in a thread at a given time. */
#pragma once

#include "collector/analysis/code_sites.h"
#include "formats/model/loading.h"

/* Of one image. */
struct loading_outline {
	const struct trace_set *set;
	uint64_t image_start_ns;
	struct loading_stage *stages; /* arrays */
	struct stage_group *groups;
	const struct loading_stage *binding; /* the latest that has come to its symbols */
};

struct loading_outline loading_outline_of(const struct trace_set *set,
					  const struct trace_image *image);
void loading_outline_free(struct loading_outline *outline);

struct loading_stretch {
	const struct loading_stage *stages; /* the innermost, or those that share it; or NULL */
	size_t count;
	uint64_t end_ns; /* the next time at which the answer changes */
};

struct loading_stretch loading_stretch_at(const struct loading_outline *outline, uint32_t thread,
					  uint64_t time_ns);

struct loader_share {
	const char *work, *library; /* both NULL for the exec */
	uint64_t ns;
	bool is_estimated;
};

/*
 * Divides running time in a stretch that is no constructor. `site` is that of its sample, or NULL.
 * It fills the array `shares` anew, and they add up to `ns`. Call it in the order of time.
 */
void loading_divide(struct loading_outline *outline, struct loading_stretch stretch,
		    const struct code_site *site, uint64_t ns, struct loader_share **shares);
