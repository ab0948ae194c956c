/* The part of `onset diff` on the causes of wall time. */
#pragma once

#include "collector/analysis/cause_changes.h"
#include "collector/report/json.h"

/* "app: retry (clock_nanosleep)". The caller frees it. */
char *name_of_cause(const struct cause_key *key);
/* Into the open object, if both sets have causes. */
void cause_changes_json(yajl_gen json, const struct cause_changes *changes);
void cause_changes_text(FILE *output, const struct cause_changes *changes, size_t rows,
			size_t columns);
