/* Turns the kernel's perf records into news for the process table. */
#pragma once

#include "collector/perf/attribution.h"
#include "collector/record/lookout.h"
#include "collector/record/news.h"
#include "collector/record/time_intake.h"

struct kernel_intake {
	struct perf_buffers *buffers; /* NULL without perf events */
	struct process_table *table;
	struct area_catalog areas;
	const struct module_catalog *modules;
	bool wants_faults, wants_loading;
	struct time_intake time;
	struct lookout lookout;
	/* Hears of each program and library that a run maps before its cut. */
	void (*on_code)(void *context, const char *path, bool is_program);
	void *context;
};

/*
 * Tells the table the time, and all that the kernel has recorded until then. Call it between
 * reading a probe's news and telling it.
 */
void kernel_intake_catch_up(struct kernel_intake *intake);
/* Does what cannot wait for the next tick. Returns when to call it again at the latest, or NEVER.
 */
uint64_t kernel_intake_attend(struct kernel_intake *intake);
void kernel_intake_free(struct kernel_intake *intake);
