/* The command line of `onset compare`. */
#pragma once

#include "collector/analysis/gate.h"
#include "collector/compare/benchmark.h"

#include <getopt.h>

enum compare_export {
	EXPORT_JSON,
	EXPORT_CSV,
	EXPORT_COUNT,
};

struct compare_options {
	struct benchmark_options benchmark;
	const char **commands; /* arrays */
	const char **names;
	const char **prepares, **setups, **cleanups; /* none, one for all, or one for each */
	const char *shell;			     /* NULL runs the commands directly */
	const char *exports[EXPORT_COUNT];	     /* a path, "-" for standard output, or NULL */
	double confidence;
	struct gate_limit *limits; /* an array, with at most one for each metric */
};

extern const char compare_help[], compare_short_options[];
extern const struct option compare_long_options[];

#define DEFAULT_SHELL "/bin/sh"

/* Exits on bad usage. */
void compare_options_parse(struct compare_options *options, int count, char **arguments);
void compare_options_free(struct compare_options *options);
