#include "collector/analysis/thread_calls.h"

#include "collector/analysis/code_sites.h"
#include "formats/base/search.h"
#include "formats/model/system_calls.h"

#include <sys/param.h>

static bool ran_throughout(const struct run_thread *thread, uint64_t start_ns, uint64_t end_ns)
{
	const struct thread_span *span = thread_span_before(thread, end_ns);

	return span->state == THREAD_RUNNING && span->start_ns <= start_ns;
}

static bool sends_signal(const struct trace_set *set, const struct traced_call *call)
{
	static const char *const names[] = { "kill", "tgkill", "rt_sigqueueinfo",
					     "pidfd_send_signal" };
	const char *name = trace_text(set, call->name) ?: "";

	for (size_t index = 0; index < COUNT_OF(names); index++)
		if (!strcmp(name, names[index]))
			return call->outcome == CALL_SUCCEEDED;
	return false;
}

static void add_image(const struct trace_set *set, struct run_threads *run,
		      const struct run_process *process, const struct trace_image *image,
		      bool takes_all)
{
	system_calls_each(reader, image)
	{
		const struct traced_call *call = &reader.call;
		const uint64_t start_ns =
			MIN(trace_time(image->details, call->start_ns), image->end_ns);
		const uint64_t end_ns = start_ns + MIN(call->duration_ns, image->end_ns - start_ns);
		struct run_thread *thread = run_threads_find(run, call->thread, start_ns);
		struct code_site site;

		/* The ids in another pid namespace are not ours. */
		if (!thread || thread->process != process)
			continue;
		if (!takes_all && sends_signal(set, call))
			arrput(run->signals, ((struct thread_turn){ start_ns, thread }));
		if (!call->duration_ns || (!takes_all && ran_throughout(thread, start_ns, end_ns)))
			continue;
		site = site_of_stack(set, call->stack, false);
		arrput(thread->calls,
		       ((struct thread_call){ start_ns, end_ns, trace_text(set, call->name),
					      trace_text(set, call->path),
					      site.function ? site.module : NULL, site.function,
					      system_call_found_nothing(call) }));
	}
}

static int earliest_first(const void *left, const void *right)
{
	const struct thread_call *a = left, *b = right;

	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(b->end_ns, a->end_ns);
}

static void keep_outermost(struct thread_call *calls)
{
	size_t kept = 0;

	array_sort(calls, earliest_first);
	array_each(call, calls)
		if (!kept || call->start_ns >= calls[kept - 1].end_ns)
			calls[kept++] = *call;
	if (calls)
		arrsetlen(calls, kept);
}

static void add_process(const struct trace_set *set, struct run_threads *run,
			const struct run_process *process, bool takes_all)
{
	array_each(image, process->images)
		add_image(set, run, process, *image, takes_all);
	array_each(thread, process->threads)
		keep_outermost(thread->calls);
}

static int earliest_signal_first(const void *left, const void *right)
{
	return COMPARE(((const struct thread_turn *)left)->time_ns,
		       ((const struct thread_turn *)right)->time_ns);
}

void thread_calls_add(const struct trace_set *set, struct run_threads *run)
{
	array_each(process, run->processes)
		add_process(set, run, *process, false);
	array_sort(run->signals, earliest_signal_first);
}

void thread_calls_open(const struct trace_set *set, struct run_threads *run,
		       const struct run_process *process)
{
	thread_calls_close(process);
	add_process(set, run, process, true);
}

void thread_calls_close(const struct run_process *process)
{
	array_each(thread, process->threads)
		arrfree(thread->calls);
}

const struct thread_call *thread_call_from(const struct run_thread *thread, uint64_t time_ns)
{
	const size_t over = partition_point(call, thread->calls, arrlenu(thread->calls),
					    call->end_ns <= time_ns);

	return over < arrlenu(thread->calls) ? &thread->calls[over] : NULL;
}

const struct thread_call *thread_call_at(const struct run_thread *thread, uint64_t time_ns)
{
	const struct thread_call *call = thread_call_from(thread, time_ns);

	return call && call->start_ns <= time_ns ? call : NULL;
}

const struct thread_call *thread_call_of_wait(const struct run_thread *thread, uint64_t start_ns,
					      uint64_t end_ns)
{
	return thread_call_at(thread, start_ns + (end_ns - start_ns) / 2);
}
