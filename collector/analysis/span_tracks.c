#include "collector/analysis/span_tracks.h"

struct track {
	uint64_t *open_ends_ns; /* an array, outermost first */
};

static void collect(void *context, const struct region_span *span)
{
	struct placed_span **spans = context;

	arrput(*spans, (struct placed_span){ .span = *span });
}

struct placed_span *spans_collect(const struct trace_image *image)
{
	struct placed_span *spans = NULL;

	regions_replay(image, collect, &spans);
	return spans;
}

static int outermost_first(const void *left, const void *right)
{
	const struct region_span *a = &((const struct placed_span *)left)->span;
	const struct region_span *b = &((const struct placed_span *)right)->span;

	if (a->thread != b->thread)
		return COMPARE(a->thread, b->thread);
	if (a->start_ns != b->start_ns)
		return COMPARE(a->start_ns, b->start_ns);
	return COMPARE(b->end_ns, a->end_ns) ?: COMPARE(a->depth, b->depth);
}

static bool fits(struct track *track, const struct region_span *span)
{
	while (arrlen(track->open_ends_ns) && arrlast(track->open_ends_ns) <= span->start_ns)
		arrsetlen(track->open_ends_ns, arrlenu(track->open_ends_ns) - 1);
	return !arrlen(track->open_ends_ns) || span->end_ns <= arrlast(track->open_ends_ns);
}

static void place(struct track **tracks, struct placed_span *placed)
{
	struct track *track;

	placed->track = 0;
	while (placed->track < arrlenu(*tracks) && !fits(&(*tracks)[placed->track], &placed->span))
		placed->track++;
	if (placed->track == arrlenu(*tracks))
		arrput(*tracks, (struct track){ 0 });
	track = &(*tracks)[placed->track];
	placed->level = (uint32_t)arrlenu(track->open_ends_ns);
	arrput(track->open_ends_ns, placed->span.end_ns);
}

void spans_place(struct placed_span *spans)
{
	struct track *tracks = NULL;

	array_sort(spans, outermost_first);
	array_each(placed, spans) {
		if (placed > spans && placed[-1].span.thread != placed->span.thread)
			array_each(track, tracks)
				array_clear(track->open_ends_ns);
		place(&tracks, placed);
	}
	array_each(track, tracks)
		arrfree(track->open_ends_ns);
	arrfree(tracks);
}
