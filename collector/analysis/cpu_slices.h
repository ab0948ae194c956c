/*
 * Divides a thread's running time among its CPU samples. Each stands for the period of running
 * before it. Without privileges the kernel is not sampled, so what no sample covers is its time.
 * The time in recorded system calls is known, and is left out.
 */
#pragma once

#include "collector/analysis/callers.h"
#include "collector/analysis/code_sites.h"
#include "collector/analysis/run_threads.h"
#include "formats/base/intervals.h"

/* A stretch of running. */
struct cpu_slice {
	uint64_t ns;
	const struct code_site *site; /* or NULL; it lasts until the next call */
	bool is_kernel;
	bool is_guess; /* the site is that of another sample nearby */
};

struct cpu_slicer {
	const struct trace_set *set;
	struct run_threads *run;
	struct caller_tally *callers;
	struct sliced_thread *threads; /* by their numbers */
	struct site_entry *sites;      /* a map */
	struct interval *losses;       /* an array of the times in which samples were lost */
	bool has_samples;	       /* they were recorded, even if there were none */
};

struct cpu_slicer cpu_slicer_new(const struct trace_set *set, struct run_threads *run,
				 struct caller_tally *callers);
/* A process can be sliced, and has all its system calls, between these two. Close each one. */
void cpu_slicer_open(struct cpu_slicer *slicer, const struct run_process *process);
void cpu_slicer_close(struct cpu_slicer *slicer, const struct run_process *process);
void cpu_slicer_free(struct cpu_slicer *slicer);

/* The slice from `start_ns`. The time up to `end_ns` must lie in one running span, and in no call.
 */
struct cpu_slice cpu_slice_at(const struct cpu_slicer *slicer, const struct run_thread *thread,
			      uint64_t start_ns, uint64_t end_ns);
/* The whole of one of the thread's system calls. */
struct cpu_slice cpu_slice_of_call(const struct cpu_slicer *slicer, const struct run_thread *thread,
				   const struct thread_call *call);
