/* The options that end a run early, which `record`, `explain` and `prefetch` take. */
#pragma once

#include "collector/cli/command.h"
#include "collector/cli/start_up_messages.h"
#include "collector/launch/supervisor.h"

enum {
	OPTION_UNTIL = 2048,
	OPTION_UNTIL_OUTPUT,
	OPTION_TERMINAL,
	OPTION_TIMEOUT,
};

/* clang-format off */
#define GOAL_OPTIONS \
	{ "until", required_argument, NULL, OPTION_UNTIL }, \
	{ "until-output", required_argument, NULL, OPTION_UNTIL_OUTPUT }, \
	{ "terminal", no_argument, NULL, OPTION_TERMINAL }, \
	{ "timeout", required_argument, NULL, OPTION_TIMEOUT }
/* clang-format on */

/* It ignores any other. */
static inline void take_goal_option(struct run_limits *limits, int option)
{
	if (option == OPTION_UNTIL)
		limits->goal.mark = option_goal("--until");
	else if (option == OPTION_UNTIL_OUTPUT)
		limits->goal.text = option_goal("--until-output");
	else if (option == OPTION_TERMINAL)
		limits->goal.wants_terminal = true;
	else if (option == OPTION_TIMEOUT)
		limits->timeout_ns = option_seconds_as_ns("--timeout");
}

static inline void check_goal_options(const struct run_limits *limits)
{
	if (limits->goal.wants_terminal && !limits->goal.text)
		exit_for_usage("--terminal has no effect without --until-output");
}
