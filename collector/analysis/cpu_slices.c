#include "collector/analysis/cpu_slices.h"

#include "collector/analysis/thread_calls.h"
#include "formats/base/search.h"
#include "formats/model/cpu.h"

#include <sys/param.h>

enum {
	/* Among many short calls, chance decides which samples fall outside them. */
	CREDIT_AMONG_CALLS = 8,
	/* How far a call's caller is sought, past samples that fell into the probe. */
	NEIGHBOURS = 16,
};

struct site_entry {
	struct code_site key;
};

/* Its times are by the thread's own clock, which advances only while it runs outside its calls. */
struct placed_sample {
	uint64_t run_ns;
	uint32_t covered_ns;
	uint32_t site : 30; /* 1 + its index, or 0 */
	uint32_t is_in_kernel : 1, is_borrowed : 1;
};

/* Its members are arrays. */
struct sliced_thread {
	struct interval *clock; /* when its own clock advances */
	struct placed_sample *samples;
	struct placed_sample *samples_in_calls; /* by the run's clock */
};

static uint64_t own_time(const struct sliced_thread *sliced, uint64_t time_ns)
{
	return intervals_overlap(sliced->clock, 0, time_ns);
}

static void add_clock(struct cpu_slicer *slicer, const struct run_thread *thread)
{
	struct sliced_thread *sliced = &slicer->threads[thread->number];

	array_each(span, thread->spans) {
		for (uint64_t time_ns = span->start_ns;
		     span->state == THREAD_RUNNING && time_ns < span->end_ns;) {
			const struct thread_call *call = thread_call_from(thread, time_ns);

			arrput(sliced->clock,
			       ((struct interval){ time_ns,
						   call ? MIN(call->start_ns, span->end_ns)
							: span->end_ns,
						   0 }));
			time_ns = call ? call->end_ns : span->end_ns;
		}
	}
	intervals_unite(sliced->clock);
}

static uint32_t number_site(struct cpu_slicer *slicer, struct trace_stack stack)
{
	struct site_entry entry = { site_of_stack(slicer->set, stack, false) };

	if (!stack.depth)
		return 0;
	entry.key.trail = callers_trail_of(slicer->callers, slicer->set, stack);
	hmputs(slicer->sites, entry);
	return 1 + (uint32_t)hmgeti(slicer->sites, entry.key);
}

static void add_losses(struct cpu_slicer *slicer, const struct trace_image *image)
{
	const struct event_block *blocks = trace_blocks(image->details, &cpu_events);

	cpu_each(reader, blocks, arrlenu(blocks)) {
		const uint64_t time_ns = trace_time(image->details, reader.sample.clock_ns);

		if (reader.sample.loss_ns)
			arrput(slicer->losses,
			       ((struct interval){ time_ns,
						   saturating_add(time_ns, reader.sample.loss_ns),
						   0 }));
	}
}

static void add_samples(struct cpu_slicer *slicer, const struct run_process *process,
			const struct trace_image *image)
{
	const struct event_block *blocks = trace_blocks(image->details, &cpu_events);

	cpu_each(reader, blocks, arrlenu(blocks)) {
		const struct cpu_sample *sample = &reader.sample;
		const uint64_t time_ns = trace_time(image->details, sample->clock_ns);
		const struct run_thread *thread =
			run_threads_find(slicer->run, sample->thread, time_ns);
		struct sliced_thread *sliced;

		if (sample->loss_ns || !thread || thread->process != process)
			continue;
		sliced = &slicer->threads[thread->number];
		if (thread_call_at(thread, time_ns))
			arrput(sliced->samples_in_calls,
			       ((struct placed_sample){
				       time_ns, .site = number_site(slicer, sample->stack) }));
		else
			arrput(sliced->samples,
			       ((struct placed_sample){ own_time(sliced, time_ns),
							.site = number_site(slicer, sample->stack),
							.is_in_kernel = sample->is_in_kernel }));
	}
}

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct placed_sample *)left)->run_ns,
		       ((const struct placed_sample *)right)->run_ns);
}

/* Each processor has its own timer, so samples may come early. The next one makes up for that. */
static void cover(struct placed_sample *samples, uint64_t most_credit_ns)
{
	uint64_t last_ns = 0, credit_ns = 0;
	uint32_t last_site = 0;

	array_sort(samples, earliest_first);
	array_each(sample, samples)
		last_site = last_site ?: sample->site;
	array_each(sample, samples) {
		credit_ns += CPU_PERIOD_NS;
		sample->covered_ns = (uint32_t)MIN(sample->run_ns - last_ns, credit_ns);
		credit_ns = MIN(credit_ns - sample->covered_ns, most_credit_ns);
		last_ns = sample->run_ns;
		sample->is_borrowed = !sample->site;
		last_site = sample->site = sample->site ?: last_site;
	}
}

struct cpu_slicer cpu_slicer_new(const struct trace_set *set, struct run_threads *run,
				 struct caller_tally *callers)
{
	const uint32_t flags = set->runs[run->processes[0]->images[0]->run].flags;
	struct cpu_slicer slicer = { set, run, callers,
				     memory_zeroed(run->thread_count, sizeof(*slicer.threads)),
				     .has_samples = flags & TRACE_CPU && !run->is_polled };

	array_each(process, run->processes)
		array_each(image, (*process)->images)
			add_losses(&slicer, *image);
	intervals_unite(slicer.losses);
	return slicer;
}

void cpu_slicer_open(struct cpu_slicer *slicer, const struct run_process *process)
{
	thread_calls_open(slicer->set, slicer->run, process);
	array_each(thread, process->threads)
		add_clock(slicer, thread);
	array_each(image, process->images)
		add_samples(slicer, process, *image);
	array_each(thread, process->threads) {
		const struct sliced_thread *sliced = &slicer->threads[thread->number];

		cover(sliced->samples, CPU_PERIOD_NS * (thread->calls ? CREDIT_AMONG_CALLS : 1));
		array_sort(sliced->samples_in_calls, earliest_first);
	}
}

void cpu_slicer_close(struct cpu_slicer *slicer, const struct run_process *process)
{
	array_each(thread, process->threads) {
		struct sliced_thread *sliced = &slicer->threads[thread->number];

		arrfree(sliced->clock);
		arrfree(sliced->samples_in_calls);
		arrfree(sliced->samples);
	}
	thread_calls_close(process);
}

void cpu_slicer_free(struct cpu_slicer *slicer)
{
	free(slicer->threads);
	hmfree(slicer->sites);
	arrfree(slicer->losses);
}

static const struct code_site *site_of(const struct cpu_slicer *slicer,
				       const struct placed_sample *sample)
{
	return sample && sample->site ? &slicer->sites[sample->site - 1].key : NULL;
}

struct cpu_slice cpu_slice_at(const struct cpu_slicer *slicer, const struct run_thread *thread,
			      uint64_t start_ns, uint64_t end_ns)
{
	const struct sliced_thread *sliced = &slicer->threads[thread->number];
	const struct placed_sample *samples = sliced->samples;
	const uint64_t now_ns = own_time(sliced, start_ns);
	const size_t passed =
		partition_point(sample, samples, arrlenu(samples), sample->run_ns <= now_ns);
	const struct placed_sample *next = passed < arrlenu(samples) ? &samples[passed] : NULL;
	const struct placed_sample *previous = passed ? &samples[passed - 1] : NULL;
	struct cpu_slice slice = { .ns = end_ns - start_ns };

	if (!slicer->has_samples)
		return slice;
	if (next && next->run_ns - next->covered_ns <= now_ns)
		return (struct cpu_slice){ MIN(slice.ns, next->run_ns - now_ns),
					   site_of(slicer, next), next->is_in_kernel,
					   next->is_borrowed };
	if (next)
		slice.ns = MIN(slice.ns, next->run_ns - next->covered_ns - now_ns);
	if (intervals_overlap(slicer->losses, start_ns, start_ns + slice.ns))
		return slice;
	/* The code that has just come back from the kernel is the likeliest to have gone there. */
	slice.site = site_of(slicer, next ?: previous);
	slice.is_kernel = slice.is_guess = true;
	return slice;
}

/* That of the first sample from that time on which is outside the probe, or NULL. */
static const struct code_site *site_from(const struct cpu_slicer *slicer,
					 const struct placed_sample *samples, uint64_t time_ns,
					 uint64_t end_ns)
{
	const size_t count = arrlenu(samples);
	const size_t passed = partition_point(sample, samples, count, sample->run_ns < time_ns);

	for (size_t index = passed;
	     index < MIN(count, passed + NEIGHBOURS) && samples[index].run_ns <= end_ns; index++) {
		const struct code_site *site = site_of(slicer, &samples[index]);

		if (site && !site->is_probe)
			return site;
	}
	return NULL;
}

struct cpu_slice cpu_slice_of_call(const struct cpu_slicer *slicer, const struct run_thread *thread,
				   const struct thread_call *call)
{
	const struct sliced_thread *sliced = &slicer->threads[thread->number];
	const uint64_t now_ns = own_time(sliced, call->start_ns);
	const struct code_site *site =
		site_from(slicer, sliced->samples_in_calls, call->start_ns, call->end_ns);
	const bool is_guess = !site;

	site = site
		       ?: site_from(slicer, sliced->samples_in_calls, call->end_ns,
				    call->end_ns + NEIGHBOURS * CPU_PERIOD_NS);
	site = site
		       ?: site_from(slicer, sliced->samples,
				    now_ns - MIN(now_ns, CPU_PERIOD_NS / 2), UINT64_MAX);
	return (struct cpu_slice){ call->end_ns - call->start_ns, site, true, is_guess };
}
