/* The table of the kinds of event that this onset knows. */
#pragma once

#include "formats/model/event_kind.h"

/* In the order in which they are listed and exported. It ends with NULL. */
extern const struct event_kind *const event_kinds[];

/* NOLINTBEGIN(bugprone-macro-parentheses): `kind` is a name that it declares. */
#define event_kinds_each(kind)                                                                     \
	for (const struct event_kind *const *next_##kind = event_kinds, *kind;                     \
	     (kind = *next_##kind); next_##kind++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL for a name that this onset does not know. */
const struct event_kind *event_kind_named(const char *name, size_t length);

/* The run flags of the kinds that `-e time` stands for. */
uint32_t events_of_time(void);

/* Whether the image would have shown events of the kind, had there been any. */
bool events_are_recorded(const struct trace_set *set, const struct trace_image *image,
			 const struct event_kind *kind);

/* Decodes the image's streams of every kind that has this shape, one kind after the other. */
void events_decode_shape(const struct trace_set *set, const struct trace_image *image,
			 enum event_shape shape, event_handler *handler, void *context);
