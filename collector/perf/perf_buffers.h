/*
 * The kernel's record of mappings, forks and execs, and of faults, context switches and CPU
 * samples, for every program that this process starts. Each processor has buffers, and this merges
 * them by time.
 */
#pragma once

#include "collector/os/event_loop.h"
#include "collector/perf/perf_items.h"
#include "formats/base/error.h"

/* What to record, besides major faults and the rest that is always there. */
struct perf_sources {
	bool minor_faults, switches, samples;
	/* Only tasks, execs and code, each urgent at once, of those that perf_buffers_follow names.
	 */
	bool is_on_demand;
	const struct register_numbers *registers; /* without them, samples have only their place */
	const char
		*consequence; /* starts the message of a failure: "page faults are not sampled" */
};

struct perf_buffers;

/*
 * The error names the setting that is in the way: -ENOMEM is for locked memory, and -EMFILE for
 * descriptors. Free the buffers whatever the result.
 */
int perf_buffers_open(struct perf_buffers **buffers, struct event_loop *loop,
		      struct perf_sources sources, struct error *error);
/* The loop must not be used afterwards. */
void perf_buffers_free(struct perf_buffers *buffers);

/*
 * For buffers on demand: adds these threads, and all that they start from now on. Returns how many
 * still existed, or a negative errno, having added none. It holds at most `fd_budget` descriptors
 * in all.
 */
int perf_buffers_follow(struct perf_buffers *buffers, const int *threads, size_t count,
			size_t fd_budget);

/* Whether a buffer is filling up. */
bool perf_buffers_is_urgent(const struct perf_buffers *buffers);
/* Hands over, in order, all that happened before the call. */
void perf_buffers_drain(struct perf_buffers *buffers,
			void (*handler)(void *context, const struct perf_item *item),
			void *context);
/* As far as the records so far have told. */
bool perf_buffers_has_lost(const struct perf_buffers *buffers);
/* Records other than CPU samples that found a buffer full, and faults on a processor without one.
 */
uint64_t perf_buffers_lost(const struct perf_buffers *buffers);
uint64_t perf_buffers_lost_samples(const struct perf_buffers *buffers);
