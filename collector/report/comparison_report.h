/* Renders a comparison that has been concluded. */
#pragma once

#include "collector/analysis/comparison.h"

#include <stdio.h>

/* `columns` is the width to fit, or SIZE_MAX. */
void comparison_print_text(FILE *output, const struct comparison *comparison, size_t columns);
/* A superset of hyperfine's file. */
void comparison_print_json(FILE *output, const struct comparison *comparison);
