/* Where a set's page faults fell, and when. */
#pragma once

#include "formats/model/faults.h"
#include "formats/model/trace.h"

struct fault_counts {
	uint64_t minor, major;
};

static inline uint64_t faults_of(struct fault_counts counts)
{
	return counts.minor + counts.major;
}

/* A section or symbol of an area. Without `extent`, it is the rest of the area. */
struct place_row {
	struct fault_counts counts;
	const struct trace_area *area;
	const struct trace_extent *extent;
};

enum phase {
	PHASE_LOADER,
	PHASE_CONSTRUCTORS,
	PHASE_MAIN,
	PHASE_UNSPLIT, /* of a process that was not probed */
	PHASE_AFTER_MARK,
	PHASE_DESTRUCTORS,
	PHASE_EXIT, /* only on a time line: the teardown takes time, but no faults */
};

struct phase_row {
	struct fault_counts counts;
	enum phase phase;
	text_id mark;
};

struct process_row {
	struct fault_counts counts, in_probe;
	struct fault_counts kernel;	 /* without `has_kernel`, the least that it can be */
	const struct trace_image *image; /* its last */
	uint64_t processes;		 /* 1, except in a row for a program */
	bool is_sampled, has_kernel;	 /* true only if it is so for all of them */
};

/* The sections in which relocating takes faults. */
enum relocation_part {
	RELOCATION_RELRO, /* .data.rel.ro */
	RELOCATION_TABLE, /* .rela.dyn */
	RELOCATION_DATA,  /* .data and the GOT */
	RELOCATION_PART_COUNT,
};

/* What advice needs to know of an area. */
struct area_usage {
	struct fault_counts counts, in_code;
	uint64_t start_ups; /* exec'd images that faulted in it */
	struct relocation_faults {
		struct fault_counts by_loader;
		uint64_t all;
	} relocating[RELOCATION_PART_COUNT];
	uint64_t after_start; /* faults in it, or by its code, that came after the constructors */
	uint64_t *code_addresses; /* an array, of the faults in its code */
	const struct trace_image *last_image;
};

/* The rows are arrays with the most faults first, except the phases, which are in their order. */
struct fault_summary {
	struct process_row total; /* its counts leave out the probe's own faults */
	uint64_t unsampled_processes, uncounted_processes;
	uint64_t runs, cold_runs, partly_cold_runs;
	bool has_calls;
	uint64_t wall_ns; /* of the runs together */
	/* The median time from a major fault to its thread's next fault, or 0 without any. */
	uint64_t major_fault_ns;
	struct place_row *by_section, *by_symbol, *by_instruction;
	struct phase_row *by_phase;
	struct process_row *by_process, *by_program;
	struct area_usage *usage; /* for each of the set's areas */
};

/* The set's images must be sorted. */
struct fault_summary faults_summarise(const struct trace_set *set);
void fault_summary_free(const struct trace_set *set, struct fault_summary *summary);

bool area_is_loader(const struct trace_set *set, const struct trace_area *area);

/* For an image with details. It is never PHASE_AFTER_MARK or PHASE_EXIT. */
enum phase phase_of(const struct trace_image *image, uint64_t time_ns);
