/* The parts of the page's data. Each writes its members into the object that is open. */
#pragma once

#include "collector/analysis/difference.h"
#include "collector/analysis/run_path.h"
#include "collector/page/study.h"
#include "collector/page/writer.h"

void page_put_totals(struct page_writer *writer, const struct study *study);
void page_put_answer(struct page_writer *writer, const struct study *study);
void page_put_timelines(struct page_writer *writer, const struct study *study);
/* For one run. `parts` is as for run_bursts. */
void page_put_charts(struct page_writer *writer, const struct trace_set *set,
		     const struct run_outline *outline, size_t parts);
/* For one run, in about `limit` stretches at most. */
void page_put_path(struct page_writer *writer, const struct trace_set *set,
		   const struct run_path *path, size_t limit);
void page_put_flames(struct page_writer *writer, const struct study *study);
void page_put_maps(struct page_writer *writer, const struct study *study);
void page_put_listings(struct page_writer *writer, const struct study *study);
void page_put_faults(struct page_writer *writer, const struct study *study);

void page_put_changes(struct page_writer *writer, const struct study studies[SIDE_COUNT],
		      const struct difference *difference);
