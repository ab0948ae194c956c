/* The phases of one image, its count of faults, and whether it failed. */
#pragma once

#include "collector/analysis/fault_summary.h"

struct image_phase {
	enum phase phase;
	uint64_t start_ns, end_ns;
};

/*
 * An array, in order. It is empty unless the image knows when its loader finished. A wait for onset
 * belongs to no phase.
 */
struct image_phase *image_phases(const struct trace_image *image);

struct fault_counts image_count_faults(const struct trace_set *set,
				       const struct trace_image *image);
/* A non-zero exit code or a signal. */
bool image_has_failed(const struct trace_image *image);
