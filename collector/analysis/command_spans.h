/*
 * Nests regions across processes. An `onset span` only waits for its command, so its self time is
 * that in which none of the command's processes is in a region.
 */
#pragma once

#include "collector/analysis/process_tree.h"
#include "formats/model/region_replay.h"

struct command_spans {
	span_handler *handler;
	void *context;
	struct waiting_span *waiting; /* an array, outermost first */
	uint32_t depth;
	const struct interval *delays; /* of the current image */
};

/*
 * Call it with the depth of each row of the process tree in turn, and with 0 at the end. The span
 * of an `onset span` is handed over here, once the walk has left its command's processes.
 */
void command_spans_enter(struct command_spans *spans, uint32_t depth);
/* As regions_replay for that row's image, except that the span of an `onset span` has to wait. */
void command_spans_replay(struct command_spans *spans, const struct trace_image *image,
			  const struct interval *delays);
