/* An image's waits for onset to prepare a module. That time is onset's, and never the program's. */
#pragma once

#include "formats/model/stream_writer.h"

struct preparation {
	uint64_t end_clock_ns, duration_ns;
	text_id name; /* for a time line */
	text_id module;
};

void preparations_put(struct stream_writer *writer, const struct preparation *wait);

/* Its spans lie within their image, and their label has the module's path. */
extern const struct event_kind preparation_events;
