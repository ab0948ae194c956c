/*
 * Works out each image's own CPU time and peak memory. The kernel's figures are for a whole
 * process: times run on through an exec, a peak starts at that of the image before or of the
 * spawner, and a wait adds the children that the process has reaped.
 */
#pragma once

#include "formats/model/trace.h"

#define PEAK_UNKNOWN UINT32_MAX

struct usage_reading {
	enum {
		READ_NEVER,
		READ_BY_PARENT,	   /* in a wait */
		READ_BY_COLLECTOR, /* just before it reaped the process, so the times are its own */
		READ_BY_ITSELF,
		READ_WHILE_RUNNING, /* at its run's cut, or when the recording ended */
	} source;
	uint64_t user_us, system_us;
	uint32_t peak_kib;
	uint32_t inherited_peak_kib; /* no less than what it began with, or PEAK_UNKNOWN */
	uint32_t own_peak_kib;	     /* of its present address space alone, or 0 */
	bool has_reaped;	     /* for READ_BY_COLLECTOR */
};

/* Of one process. */
struct usage_ledger {
	struct usage_reading outside; /* the latest that is not its own */
	struct usage_reading at_exec; /* by the last image that has been settled */
	bool has_earlier_image;
	bool may_hide_children; /* one of its images could have started some unseen */
};

struct usage_context {
	enum trace_end end; /* END_RUNNING also for one that ended after its run's cut */
	bool is_vfork_child, had_children, sees_its_children;
};

/* Call it for the images in their order. `own` is what the image itself has told. */
struct image_usage usage_settle(struct usage_ledger *ledger, const struct usage_reading *own,
				struct usage_context context);
