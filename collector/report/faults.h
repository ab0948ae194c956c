/* The reports of `onset faults`. */
#pragma once

#include "collector/analysis/fault_advice.h"
#include "collector/report/caveats.h"

#include <stdio.h>

struct fault_report {
	const struct trace_set *set;
	struct fault_summary summary;
	struct advice *advice; /* an array */
};

/* Each table has at most `rows` rows, and is cut to `columns`. */
void faults_text(FILE *output, const struct fault_report *report, size_t rows, size_t columns);
void faults_json(FILE *output, const struct fault_report *report);

/* An array. The caller frees it, and each text. */
struct caveat *faults_caveats(const struct fault_report *report);
/* Words that all the reports share. These two return arrays of sentences, for texts_free. */
char **faults_advice_texts(const struct fault_report *report);
char **faults_caveat_texts(const struct fault_report *report);
void texts_free(char **texts);
const char *faults_section_name(const struct trace_set *set, const struct place_row *row);
/* The caller frees it. */
char *faults_phase_name(const struct trace_set *set, const struct phase_row *row);
