#include "collector/analysis/image_events.h"

#include "collector/analysis/delays.h"

#include <sys/param.h>

/* The first time after `time_ns` at which the phase may change. */
static uint64_t next_boundary(const struct trace_image *image, uint64_t time_ns)
{
	const struct image_details *details = image->details;
	const uint64_t boundaries[] = { details->loaded_ns, details->main_ns, details->unloading_ns,
					details->exit_ns };
	uint64_t next_ns = image->end_ns;

	for (size_t index = 0; index < COUNT_OF(boundaries); index++)
		if (boundaries[index] > time_ns)
			next_ns = MIN(next_ns, boundaries[index]);
	return next_ns;
}

static enum phase stretch_at(const struct trace_image *image, uint64_t time_ns)
{
	const struct image_details *details = image->details;

	return details->flags & DETAILS_HAS_EXIT && time_ns >= details->exit_ns
		       ? PHASE_EXIT
		       : phase_of(image, time_ns);
}

struct image_phase *image_phases(const struct trace_image *image)
{
	struct image_phase *phases = NULL;
	struct interval *waits;
	size_t next_wait = 0;

	if (!image->details || !image->details->loaded_ns || image->origin != ORIGIN_EXEC ||
	    image->details->flags & DETAILS_WAS_INJECTED)
		return NULL;
	waits = image_own_waits(image);
	for (uint64_t time_ns = image->start_ns; time_ns < image->end_ns;) {
		const uint64_t wait_ns =
			next_wait < arrlenu(waits) ? waits[next_wait].start_ns : UINT64_MAX;
		const struct image_phase phase = { stretch_at(image, time_ns), time_ns,
						   MIN(next_boundary(image, time_ns), wait_ns) };

		if (phase.end_ns > time_ns)
			arrput(phases, phase);
		time_ns = phase.end_ns == wait_ns ? waits[next_wait++].end_ns : phase.end_ns;
	}
	arrfree(waits);
	return phases;
}

struct fault_counts image_count_faults(const struct trace_set *set, const struct trace_image *image)
{
	struct fault_counts counts = { 0 };

	for (struct image_faults faults = image_faults_read(set, image);
	     image_faults_next(&faults);) {
		counts.minor += !faults.is_major;
		counts.major += faults.is_major;
	}
	return counts;
}

bool image_has_failed(const struct trace_image *image)
{
	return image->end == END_SIGNAL || (image->end == END_EXIT && image->status);
}
