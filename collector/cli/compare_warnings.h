/* What `onset compare` says beside its report. */
#pragma once

#include "collector/compare/benchmark.h"

/* Warns of all that makes the figures less reliable: failed, warm or disturbed runs. */
void compare_warn(const struct benchmark *benchmark, const struct comparison *comparison);
/* Puts the benchmark's failure into words. */
void compare_describe_failure(const struct benchmark *benchmark, struct error *error);
/* "failed with status 3". The caller frees it. */
char *describe_failed_run(const struct timed_outcome *outcome, const struct run_limits *limits);
