#include "collector/analysis/span_tracks.h"

#include <sys/param.h>

/* The end of a track without an open span: any span fits there, and nothing is due to close. */
#define NO_END UINT64_MAX

/* Of the innermost open spans of some tracks. */
struct end_range {
	uint64_t earliest_ns, latest_ns;
};

/*
 * A thread's tracks. There may be one for each span, so they are searched through a binary tree:
 * node 1 covers all, node n has the children 2n and 2n + 1, and track t is node `count` + t.
 */
struct tracks {
	size_t count;		 /* a power of two */
	uint64_t **open_ends_ns; /* for each track an array, outermost first */
	struct end_range *tree;
};

void spans_add(void *spans, const struct trace_event *span)
{
	struct placed_span placed = { .span = *span };
	const size_t size = span->stack.depth * sizeof(*span->stack.frames);

	placed.span.stack.frames = size ? (void *)memory_copy(span->stack.frames, size) : NULL;
	arrput(*(struct placed_span **)spans, placed);
}

void spans_free(struct placed_span **spans)
{
	array_each(placed, *spans)
		free((void *)placed->span.stack.frames);
	arrfree(*spans);
}

static uint64_t end_of(const struct trace_event *span)
{
	return span->time_ns + span->duration_ns;
}

static int compare_tracks(const struct trace_event *a, const struct trace_event *b)
{
	return COMPARE(a->thread, b->thread)
		       ?: a->kind == b->kind ? 0
					     : strcmp(span_track_title(a), span_track_title(b));
}

static int outermost_first(const void *left, const void *right)
{
	const struct trace_event *a = &((const struct placed_span *)left)->span;
	const struct trace_event *b = &((const struct placed_span *)right)->span;

	return compare_tracks(a, b) ?: COMPARE(a->time_ns, b->time_ns) ?: COMPARE(b->duration_ns, a->duration_ns) ?: COMPARE(a->depth, b->depth);
}

static void update_tree(struct tracks *tracks, size_t track)
{
	const uint64_t *ends_ns = tracks->open_ends_ns[track];
	const uint64_t end_ns = arrlen(ends_ns) ? arrlast(ends_ns) : NO_END;
	struct end_range *tree = tracks->tree;
	size_t node = tracks->count + track;

	tree[node] = (struct end_range){ end_ns, end_ns };
	for (; node > 1; node /= 2)
		tree[node / 2] = (struct end_range){
			MIN(tree[node].earliest_ns, tree[node ^ 1].earliest_ns),
			MAX(tree[node].latest_ns, tree[node ^ 1].latest_ns),
		};
}

static void add_tracks(struct tracks *tracks)
{
	tracks->count = 2 * tracks->count ?: 1;
	while (arrlenu(tracks->open_ends_ns) < tracks->count)
		arrput(tracks->open_ends_ns, NULL);
	free(tracks->tree);
	tracks->tree = memory_zeroed(2 * tracks->count, sizeof(*tracks->tree));
	for (size_t track = 0; track < tracks->count; track++)
		update_tree(tracks, track);
}

static void close_until(struct tracks *tracks, uint64_t time_ns)
{
	const struct end_range *tree = tracks->tree;

	while (tree[1].earliest_ns <= time_ns && tree[1].earliest_ns != NO_END) {
		size_t node = 1;

		while (node < tracks->count)
			node = 2 * node + (tree[2 * node].earliest_ns != tree[1].earliest_ns);
		(void)arrpop(tracks->open_ends_ns[node - tracks->count]);
		update_tree(tracks, node - tracks->count);
	}
}

/* Takes the first track on which the span nests. */
static void place(struct tracks *tracks, struct placed_span *placed)
{
	const uint64_t end_ns = end_of(&placed->span);
	size_t node = 1;

	close_until(tracks, placed->span.time_ns);
	if (tracks->tree[1].latest_ns < end_ns)
		add_tracks(tracks);
	while (node < tracks->count)
		node = 2 * node + (tracks->tree[2 * node].latest_ns < end_ns);
	placed->track = (uint32_t)(node - tracks->count);
	placed->level = (uint32_t)arrlenu(tracks->open_ends_ns[placed->track]);
	arrput(tracks->open_ends_ns[placed->track], end_ns);
	update_tree(tracks, placed->track);
}

static void place_thread(struct placed_span *first, const struct placed_span *end)
{
	struct tracks tracks = { 0 };

	add_tracks(&tracks);
	for (struct placed_span *placed = first; placed < end; placed++)
		place(&tracks, placed);
	array_each(ends_ns, tracks.open_ends_ns)
		arrfree(*ends_ns);
	arrfree(tracks.open_ends_ns);
	free(tracks.tree);
}

void spans_place(struct placed_span *spans)
{
	array_sort(spans, outermost_first);
	for (size_t first = 0, end = 0; first < arrlenu(spans); first = end) {
		while (end < arrlenu(spans) &&
		       !compare_tracks(&spans[end].span, &spans[first].span))
			end++;
		place_thread(spans + first, spans + end);
	}
}
