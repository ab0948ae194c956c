/* Cuts the steps of a critical path into pieces, and says where in its program each one lies. */
#pragma once

#include "collector/analysis/critical_path.h"
#include "collector/analysis/explanation.h"
#include "collector/analysis/import_stretches.h"
#include "collector/analysis/loading_stretches.h"
#include "collector/analysis/thread_calls.h"

/* A stretch of one step that has one image and one phase. */
struct piece {
	const struct path_step *step;
	enum step_kind kind; /* the step's, unless the system calls know better */
	struct cause_key key;
	uint64_t start_ns, end_ns;
	const struct thread_call *call; /* that it lies in, or NULL */
	struct loading_stretch loading;
	bool is_injection; /* onset holds the process, or its bootstrap runs */
};

struct piece_context {
	const struct trace_set *set;
	struct trace_mark *marks; /* an array of the current run's, by time */
	/* Of the latest piece. */
	const struct trace_image *image;
	const char *script;
	struct interval *own_waits; /* arrays, of that image */
	struct import_stretch *imports;
	struct loading_outline loading;
};

/* Ends the piece where its image, import, call, phase or stage does, and starts its key. */
void piece_place(struct piece_context *context, struct piece *piece);
void piece_context_free(struct piece_context *context);
