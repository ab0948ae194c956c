/* Every analysis of one set that the page draws on. */
#pragma once

#include "collector/analysis/flames.h"
#include "collector/analysis/page_map.h"
#include "collector/analysis/run_outline.h"
#include "collector/analysis/summary.h"
#include "collector/analysis/timers.h"
#include "collector/report/explain.h"
#include "collector/report/faults.h"

/* Every pointer but `set` and `path` is an array. */
struct study {
	const struct trace_set *set;
	const char *path;
	struct tree_row *rows;
	struct run_outline *runs;
	struct program_summary *programs;
	struct gap *gaps;
	struct function_use *functions;
	struct page_map *call_maps, *fault_maps, *major_fault_maps;
	struct fault_report faults;
	struct timers timers;
	struct time_report time;
	struct flames flames;
	size_t partial_runs; /* that lack the start or the end of their command */
};

struct study study_make(const struct trace_set *set, const char *path);
void study_free(struct study *study);

/* For a study with timed runs. Of an even number, it is the faster of the two in the middle. */
const struct run_outline *study_median_run(const struct study *study);
