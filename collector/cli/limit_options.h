/* LLVM's two limits on traces, which both `merge` and `record` take. */
#pragma once

#include "collector/analysis/sampling.h"
#include "collector/cli/command.h"

enum {
	OPTION_RESERVOIR_SIZE = 1024,
	OPTION_MAX_LENGTH,
};

/* clang-format off */
#define LIMIT_OPTIONS \
	{ "temporal-profile-trace-reservoir-size", required_argument, NULL, OPTION_RESERVOIR_SIZE }, \
	{ "temporal-profile-max-trace-length", required_argument, NULL, OPTION_MAX_LENGTH }, \
	{ "max-temporal-profile-trace-length", required_argument, NULL, OPTION_MAX_LENGTH }

#define LIMIT_HELP \
	"  --temporal-profile-trace-reservoir-size=N\n" \
	"                       keep a uniform sample of N traces (default: all)\n" \
	"  --temporal-profile-max-trace-length=N\n" \
	"                       keep the first N functions of each (default: all)\n"
/* clang-format on */

/* Returns whether the option is one of them. */
static inline bool take_limit_option(struct trace_limits *limits, int option)
{
	if (option == OPTION_RESERVOIR_SIZE)
		limits->reservoir_size =
			option_number("--temporal-profile-trace-reservoir-size", 0, UINT64_MAX);
	else if (option == OPTION_MAX_LENGTH)
		limits->max_length =
			option_number("--temporal-profile-max-trace-length", 0, UINT64_MAX);
	return option == OPTION_RESERVOIR_SIZE || option == OPTION_MAX_LENGTH;
}
