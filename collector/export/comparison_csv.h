/* A concluded comparison as CSV: a row for each command, which starts with hyperfine's columns. */
#pragma once

#include "collector/analysis/comparison.h"

#include <stdio.h>

void comparison_print_csv(FILE *output, const struct comparison *comparison);
