#include "collector/analysis/command_spans.h"

#include <sys/param.h>

struct waiting_span {
	struct region_span span;
	uint32_t depth;		/* in the process tree */
	struct interval *inner; /* an array; those of different threads may overlap */
};

/* A delay may lie in an inner region, so the two are taken off together. */
static uint64_t self_time_of(struct waiting_span *done)
{
	const struct region_span *span = &done->span;
	const uint64_t whole_ns = span->self_ns + span->delay_ns;

	intervals_unite(done->inner);
	return whole_ns -
	       MIN(whole_ns, intervals_overlap(done->inner, span->start_ns, span->end_ns));
}

void command_spans_enter(struct command_spans *spans, uint32_t depth)
{
	spans->depth = depth;
	while (arrlen(spans->waiting) && arrlast(spans->waiting).depth >= depth) {
		struct waiting_span done = arrpop(spans->waiting);

		done.span.self_ns = self_time_of(&done);
		spans->handler(spans->context, &done.span);
		arrfree(done.inner);
	}
	if (!depth)
		arrfree(spans->waiting);
}

static void take_span(void *context, const struct region_span *span)
{
	struct command_spans *spans = context;
	struct waiting_span waiting = { .span = *span, .depth = spans->depth };

	if (arrlen(spans->waiting))
		arrput(arrlast(spans->waiting).inner,
		       ((struct interval){ span->start_ns, span->end_ns, 0 }));
	if (span->thread != THREAD_OF_COMMAND) {
		spans->handler(spans->context, span);
		return;
	}
	array_each(outer, spans->waiting)
		waiting.span.is_recursive |= outer->span.label == span->label;
	waiting.span.is_counted_outside = waiting.span.is_recursive;
	intervals_add_all(&waiting.inner, spans->delays);
	arrput(spans->waiting, waiting);
}

void command_spans_replay(struct command_spans *spans, const struct trace_image *image,
			  const struct interval *delays)
{
	spans->delays = delays;
	regions_replay(image, delays, take_span, spans);
}
