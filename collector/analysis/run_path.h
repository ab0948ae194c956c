/* One run's critical path, cut at each exec, for drawing. */
#pragma once

#include "collector/analysis/critical_path.h"

struct run_path {
	const struct trace_image *images; /* the run's, within the set's */
	size_t image_count;
	struct run_threads threads;
	struct path_step *steps; /* an array, which is empty without the waits of the command */
};

/* The set's images must be sorted. */
struct run_path run_path_find(const struct trace_set *set, uint32_t run);
void run_path_free(struct run_path *path);

const struct trace_image *step_image(const struct path_step *step);
/* "running", as the page's classes are called */
const char *step_kind_name(enum step_kind kind);
