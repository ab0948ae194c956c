#include "collector/analysis/command_spans.h"

#include <sys/param.h>

struct interval {
	uint64_t start_ns, end_ns;
};

struct waiting_span {
	struct region_span span;
	uint32_t depth;		/* in the process tree */
	struct interval *inner; /* an array; those of different threads may overlap */
};

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

static uint64_t covered_ns(const struct region_span *span, struct interval *inner)
{
	uint64_t covered = 0, reached_ns = span->start_ns;

	array_sort(inner, earliest_first);
	array_each(interval, inner) {
		const uint64_t start_ns = MAX(interval->start_ns, reached_ns);
		const uint64_t end_ns = MIN(interval->end_ns, span->end_ns);

		if (end_ns > start_ns) {
			covered += end_ns - start_ns;
			reached_ns = end_ns;
		}
	}
	return covered;
}

void command_spans_enter(struct command_spans *spans, uint32_t depth)
{
	spans->depth = depth;
	while (arrlen(spans->waiting) && arrlast(spans->waiting).depth >= depth) {
		struct waiting_span done = arrpop(spans->waiting);

		done.span.self_ns -= MIN(done.span.self_ns, covered_ns(&done.span, done.inner));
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
		       ((struct interval){ span->start_ns, span->end_ns }));
	if (span->thread != THREAD_OF_COMMAND) {
		spans->handler(spans->context, span);
		return;
	}
	array_each(outer, spans->waiting)
		waiting.span.is_recursive |= outer->span.label == span->label;
	waiting.span.is_counted_outside = waiting.span.is_recursive;
	arrput(spans->waiting, waiting);
}

void command_spans_replay(struct command_spans *spans, const struct trace_image *image)
{
	regions_replay(image, take_span, spans);
}
