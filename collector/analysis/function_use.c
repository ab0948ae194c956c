#include "collector/analysis/function_use.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/traces.h"

#include <sys/param.h>

struct use_so_far {
	struct function_use use;
	const struct trace *last_trace; /* an LLVM profile may repeat a function */
};

static void add_trace(const struct trace_set *set, struct use_so_far *sums,
		      const struct trace *trace, const struct trace_call *calls,
		      const struct delays *delays)
{
	const struct trace_image *first = trace->images[0];
	const bool has_threads = set->runs[first->run].flags & TRACE_CALL_THREADS;

	array_each(call, calls) {
		struct use_so_far *sum = &sums[call->function];
		const uint64_t position = (uint64_t)(call - calls) + 1;
		const uint64_t time_ns =
			first->origin == ORIGIN_IMPORTED
				? NO_TIME
				: undelayed_time(delays, first, first->start_ns, call->time_ns);

		if (!sum->last_trace || time_ns < sum->use.time_ns)
			sum->use.thread = has_threads ? call->thread : UNKNOWN_THREAD;
		sum->use.position = sum->last_trace ? MIN(sum->use.position, position) : position;
		sum->use.time_ns = sum->last_trace ? MIN(sum->use.time_ns, time_ns) : time_ns;
		sum->use.traces += sum->last_trace != trace;
		sum->last_trace = trace;
	}
}

static int earliest_first(const void *left, const void *right)
{
	const struct function_use *a = left, *b = right;

	if (a->time_ns != b->time_ns)
		return COMPARE(a->time_ns, b->time_ns);
	return COMPARE(a->position, b->position) ?: COMPARE(a->function, b->function);
}

struct function_use *functions_used(const struct trace_set *set)
{
	struct use_so_far *sums = memory_zeroed(arrlenu(set->functions), sizeof(*sums));
	struct traces traces = traces_find(set);
	struct delays delays = delays_find(set);
	struct function_use *uses = NULL;

	array_each(trace, traces.all)
		add_trace(set, sums, trace, traces_calls_of(&traces, trace), &delays);
	for (size_t index = 0; index < arrlenu(set->functions); index++) {
		sums[index].use.function = &set->functions[index];
		if (sums[index].use.traces)
			arrput(uses, sums[index].use);
	}
	array_sort(uses, earliest_first);
	delays_free(&delays);
	traces_free(&traces);
	free(sums);
	return uses;
}
