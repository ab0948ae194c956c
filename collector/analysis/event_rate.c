#include "collector/analysis/event_rate.h"

#include "collector/analysis/image_events.h"

#include <sys/param.h>

enum {
	BIN_COUNT = 1 << 20
};

/* Counting into bins spares holding and sorting the millions of calls of a large run. */
struct histogram {
	uint64_t *bins;
	uint64_t bin_ns, total;
};

static void count(struct histogram *histogram, uint64_t time_ns)
{
	histogram->bins[MIN(time_ns / histogram->bin_ns, BIN_COUNT - 1)]++;
	histogram->total++;
}

static void count_row(struct histogram *histogram, const struct trace_set *set,
		      const struct tree_row *row, enum rate_kind kind)
{
	if (kind == RATE_STARTS) {
		if (!row->follows_exec)
			count(histogram, row->image->start_ns);
	} else if (kind == RATE_CALLS) {
		for (struct call_reader calls = calls_read(&row->image->calls); calls_next(&calls);)
			count(histogram, calls.call.time_ns);
	} else {
		for (struct image_faults faults = image_faults_read(set, row->image);
		     image_faults_next(&faults);)
			if (faults.is_major == (kind == RATE_MAJOR_FAULTS))
				count(histogram, faults.time_ns);
	}
}

struct burst *run_bursts(const struct trace_set *set, const struct run_outline *outline,
			 enum rate_kind kind, size_t parts)
{
	struct histogram histogram = { .bins = memory_zeroed(BIN_COUNT, sizeof(*histogram.bins)),
				       .bin_ns = outline->duration_ns / BIN_COUNT + 1 };
	struct burst *bursts = NULL;

	for (size_t row = 0; row < outline->row_count; row++)
		count_row(&histogram, set, &outline->rows[row], kind);
	for (uint64_t bin = 0; histogram.total && bin < BIN_COUNT; bin++) {
		const uint64_t time_ns = bin * histogram.bin_ns;

		if (!histogram.bins[bin])
			continue;
		if (!bursts || arrlast(bursts).count * parts >= histogram.total ||
		    time_ns - arrlast(bursts).time_ns > outline->duration_ns / parts)
			arrput(bursts, (struct burst){ .time_ns = time_ns });
		arrlast(bursts).count += histogram.bins[bin];
	}
	free(histogram.bins);
	return bursts;
}
