/* The functions that an onset_reset could not reset, and whose later calls are therefore unseen. */
#pragma once

#include "formats/model/stream_writer.h"

extern const struct event_kind not_reset_events;

/* `function` has a name or NO_TEXT, a module and an address. */
void not_reset_put(struct stream_writer *writer, const struct event_label *function,
		   uint64_t clock_ns);
