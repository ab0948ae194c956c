#include "collector/analysis/run_outline.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"
#include "formats/model/event_kinds.h"

#include <sys/param.h>

/* Ranks above any duration. */
#define NOTABLE (UINT64_C(1) << 63)

struct ranked_row {
	uint64_t rank;
	size_t row;
};

static void add_row(struct run_outline *outline, const struct tree_row *row)
{
	const struct trace_image *image = row->image;

	outline->row_count++;
	outline->duration_ns = MAX(outline->duration_ns, image->end_ns);
	outline->processes += !row->follows_exec;
	outline->calls += image->calls.count;
	outline->has_failed |= !row->depth && image_has_failed(image);
}

static int fastest_first(const void *left, const void *right)
{
	const struct run_outline *a = left, *b = right;

	return COMPARE(run_own_time(a), run_own_time(b)) ?: COMPARE(a->run, b->run);
}

struct run_outline *runs_outline(const struct trace_set *set, const struct tree_row *rows)
{
	struct delays delays = delays_find(set);
	struct run_outline *outlines = NULL;

	for (const struct tree_row *row = rows; row && row < rows + arrlen(rows);) {
		struct run_outline outline = { .run = row->image->run, .rows = row };
		bool has_times = true;

		for (; row < rows + arrlen(rows) && row->image->run == outline.run; row++) {
			add_row(&outline, row);
			has_times &= row->image->origin != ORIGIN_IMPORTED;
		}
		outline.delay_ns = delay_of_run(&delays, outline.run);
		outline.has_failed |= set->runs[outline.run].flags & TRACE_FELL_SHORT;
		if (has_times)
			arrput(outlines, outline);
	}
	delays_free(&delays);
	array_sort(outlines, fastest_first);
	return outlines;
}

struct run_tally runs_tally(const struct trace_set *set)
{
	struct tree_row *rows = process_tree_rows(set);
	struct run_outline *outlines = runs_outline(set, rows);
	struct run_tally tally = { .all = arrlenu(outlines) };

	array_each(outline, outlines) {
		tally.failed += outline->has_failed;
		tally.delay_ns = saturating_add(tally.delay_ns, outline->delay_ns);
	}
	arrfree(outlines);
	arrfree(rows);
	return tally;
}

/* An array of indexes, with the most wanted first. Some come twice. */
static size_t *list_candidates(const struct run_outline *outlines, size_t limit)
{
	const size_t count = arrlenu(outlines), steps = MIN(count, limit);
	size_t *candidates = NULL;

	arrput(candidates, (count - 1) / 2);
	arrput(candidates, count - 1);
	arrput(candidates, 0);
	array_each(outline, outlines) {
		if (outline->has_failed) {
			arrput(candidates, (size_t)(outline - outlines));
			break;
		}
	}
	for (size_t step = 0; step < steps; step++)
		arrput(candidates, step * count / steps);
	return candidates;
}

struct run_outline *runs_pick(const struct run_outline *outlines, size_t limit)
{
	size_t *candidates = outlines ? list_candidates(outlines, limit) : NULL;
	struct run_outline *picked = NULL;

	array_each(candidate, candidates) {
		bool is_new = true;

		array_each(earlier, picked)
			is_new &= earlier->run != outlines[*candidate].run;
		if (is_new && arrlenu(picked) < limit)
			arrput(picked, outlines[*candidate]);
	}
	arrfree(candidates);
	array_sort(picked, fastest_first);
	return picked;
}

size_t *run_find_origins(const struct run_outline *outline)
{
	size_t *origins = memory_zeroed(outline->row_count, sizeof(*origins));
	size_t *latest_at_depth = memory_zeroed(outline->row_count, sizeof(*latest_at_depth));

	for (size_t index = 0; index < outline->row_count; index++) {
		const struct tree_row *row = &outline->rows[index];

		if (row->follows_exec)
			origins[index] = latest_at_depth[row->depth];
		else
			origins[index] = row->depth ? latest_at_depth[row->depth - 1] : NO_ROW;
		latest_at_depth[row->depth] = index;
	}
	free(latest_at_depth);
	return origins;
}

static bool has_spans(const struct trace_image *image)
{
	event_kinds_each(kind)
		if (kind->shape == SHAPE_SPAN && trace_has_stream(image, kind))
			return true;
	return false;
}

static uint64_t rank_of(const struct trace_image *image)
{
	const bool is_notable = image_has_failed(image) || image->lost_events ||
				image->unprobed_reason || image->marks || has_spans(image);

	return (image->end_ns - image->start_ns) | (is_notable ? NOTABLE : 0);
}

static int highest_rank_first(const void *left, const void *right)
{
	const struct ranked_row *a = left, *b = right;

	return COMPARE(b->rank, a->rank) ?: COMPARE(a->row, b->row);
}

bool *run_pick_rows(const struct run_outline *outline, const size_t *origins, size_t limit)
{
	struct ranked_row *ranked = memory_zeroed(outline->row_count, sizeof(*ranked));
	bool *is_picked = memory_zeroed(outline->row_count, sizeof(*is_picked));

	/*
	 * No row may be drawn without the one that started it. So each row passes its rank up to
	 * that one, which wins a tie by being earlier.
	 */
	for (size_t row = outline->row_count; row--;) {
		ranked[row].row = row;
		ranked[row].rank = MAX(ranked[row].rank, rank_of(outline->rows[row].image));
		if (origins[row] != NO_ROW)
			ranked[origins[row]].rank =
				MAX(ranked[origins[row]].rank, ranked[row].rank);
	}
	qsort(ranked, outline->row_count, sizeof(*ranked), highest_rank_first);
	for (size_t index = 0; index < MIN(limit, outline->row_count); index++)
		is_picked[ranked[index].row] = true;
	free(ranked);
	return is_picked;
}
