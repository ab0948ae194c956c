/* What happened in one image, in the form that a time line needs. */
#pragma once

#include "collector/analysis/fault_summary.h"

struct image_phase {
	enum phase phase;
	uint64_t start_ns, end_ns;
};

/* An array, in order. It is empty unless the image knows when its loader finished. */
struct image_phase *image_phases(const struct trace_image *image);

/* Steps through an image's faults, without those in the probe's own memory. */
struct image_faults {
	const struct trace_set *set;
	const struct image_details *details;
	struct fault_reader reader;
	/* Of the current one. The addresses are those within the areas. */
	const struct trace_area *area, *code_area;
	uint64_t address, instruction;
	uint64_t time_ns;
	bool is_major;
};

struct image_faults image_faults_read(const struct trace_set *set, const struct trace_image *image);
bool image_faults_next(struct image_faults *faults);

struct fault_counts image_count_faults(const struct trace_set *set,
				       const struct trace_image *image);
/* Whether they were sampled, even if there were none. */
bool image_has_faults(const struct trace_image *image);
/* A non-zero exit code or a signal. */
bool image_has_failed(const struct trace_image *image);
