/* The reports of `onset diff`. */
#pragma once

#include "collector/analysis/difference.h"

#include <stdio.h>

/* Each list has at most `rows` rows, and is cut to `columns`. */
void difference_text(FILE *output, const struct difference *difference, size_t rows,
		     size_t columns);
void difference_json(FILE *output, const struct difference *difference);
