/* Lays an image's spans out for drawing. Spans may overlap, but those on one track nest. */
#pragma once

#include "formats/model/event_kind.h"

struct placed_span {
	struct trace_event span;
	uint32_t track; /* of its thread: 0, unless it overlaps the end of another */
	uint32_t level; /* how many spans of the track are around it */
};

/* The title of the span's kind if that has its own tracks, or "" for the tracks that others share.
 */
static inline const char *span_track_title(const struct trace_event *span)
{
	return span->kind && span->kind->has_own_tracks ? span->kind->title : "";
}

/* An event_handler that adds to the array that `spans` points to. */
void spans_add(void *spans, const struct trace_event *span);
void spans_free(struct placed_span **spans);
/* Sorts the array by thread, title and start, outer spans first, and fills in tracks and levels. */
void spans_place(struct placed_span *spans);
