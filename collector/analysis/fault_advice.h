/* What would cut a set's page faults. docs/faults.md gives the thresholds. */
#pragma once

#include "collector/analysis/fault_summary.h"

enum {
	/* Smaller code is fetched by a few read-aheads in any order, so ordering cannot pay. */
	LARGE_CODE_BYTES = 2 << 20,
};

struct advice {
	enum advice_kind {
		ADVICE_ORDER,
		ADVICE_RELOCATIONS,
		ADVICE_UNUSED_LIBRARY,
	} kind;
	const struct trace_area *area;
	const struct area_usage *usage;
	uint64_t faults;  /* that it is about */
	uint64_t gain_ns; /* an estimate, for each run */
	uint64_t code_size;
	uint64_t spread; /* ADVICE_ORDER: the bytes of code between the first and last tenth of them
			  */
	bool knows_calls; /* ADVICE_UNUSED_LIBRARY: first calls confirm it */
	bool has_low_coverage, is_go, is_of_system;
};

/* An array, with the largest gain first. It sorts the summary's code addresses. */
struct advice *faults_advise(const struct trace_set *set, struct fault_summary *summary);
