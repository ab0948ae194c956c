/* Renders a comparison that has been concluded. */
#pragma once

#include "collector/analysis/gate.h"
#include "collector/report/text.h"

#include <stdio.h>

/* `columns` is the width to fit, or SIZE_MAX. */
void comparison_print_text(FILE *output, const struct comparison *comparison, size_t columns);
/* A superset of hyperfine's file. `checks` is an array. */
void comparison_print_json(FILE *output, const struct comparison *comparison,
			   const struct gate_check *checks);

struct short_text format_figure(enum figure figure, double value);
