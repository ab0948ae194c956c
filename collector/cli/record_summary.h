/* What `onset record` says when it is done. */
#pragma once

#include "collector/record/batch.h"

/* Everything that the trace is known to lack. `path` is the trace's. */
void record_warn(const struct capture *capture, const char *path);
void record_warn_of_runs(const struct batch_options *batch, const struct batch_result *result);
void record_warn_of_goal(const struct batch_options *batch, const struct batch_result *result,
			 const struct capture_counts *counts);
/* Suggests --terminal, if the awaited text could be stuck in the command's buffer. */
void record_hint_at_buffering(const struct goal *goal);

/* One line, which ends with the command to try next. */
void record_summarise(const struct capture_counts *counts, uint32_t events, uint64_t preparation_ns,
		      const char *path);
