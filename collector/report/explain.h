/* The reports of `onset explain`. */
#pragma once

#include "collector/analysis/import_totals.h"
#include "collector/analysis/library_totals.h"
#include "collector/analysis/system_call_totals.h"
#include "collector/analysis/topics.h"
#include "collector/report/caveats.h"

struct time_report {
	const struct trace_set *set;
	struct explanation explanation;
	struct topic *topics; /* arrays */
	struct time_advice *advice;
	struct import_total *imports;
	uint64_t import_runs; /* that recorded them, and that they are summed over */
	struct system_call_totals system_calls;
	struct library_totals libraries;
};

/* The set's images must be sorted. */
struct time_report time_report_of(const struct trace_set *set);
void time_report_free(struct time_report *report);

/* It lists at most `rows` topics, and wraps them to `columns`. */
void explain_text(FILE *output, const struct time_report *report, size_t rows, size_t columns);
void explain_json(FILE *output, const struct time_report *report);

/* The members that name a cause, into the open object. */
void explain_put_cause_key(yajl_gen json, const struct cause_key *cause);

/* Words that all the reports share. The caller frees each, and the array of caveats. */
char *explain_topic_text(const struct time_report *report, const struct topic *topic);
char *explain_advice_text(const struct time_report *report, const struct time_advice *advice);
struct caveat *explain_caveats(const struct time_report *report);
char *explain_phase_name(const struct cause_key *cause);
/* The call with its path or peer, or the like. NULL if there is neither. */
char *explain_detail(const struct cause_key *cause);

/* The system calls that no recording counts. The last entry has no code. */
extern const struct uncounted_calls {
	const char *code, *text;
} explain_uncounted_calls[];
