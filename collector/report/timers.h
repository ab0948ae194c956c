/* The reports of `onset timers`. */
#pragma once

#include "collector/analysis/timers.h"

#include <stdio.h>

struct timer_report {
	const struct trace_set *set;
	const struct timers *timers;
	size_t shown; /* the first regions, which pass the filter by share */
	size_t columns;
};

void timers_text(FILE *output, const struct timer_report *report);
void timers_json(FILE *output, const struct timer_report *report);
void timers_llvm_table(FILE *output, const struct timer_report *report);
void timers_llvm_json(FILE *output, const struct timer_report *report);
