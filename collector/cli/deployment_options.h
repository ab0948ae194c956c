/* The options that name the machines which an order is for. `order` and `link` share them. */
#pragma once

#include "collector/order/deployment.h"

enum {
	OPTION_KERNEL = 512,
	OPTION_READ_AHEAD,
};

#define DEPLOYMENT_OPTIONS                                                                         \
	{ "kernel", required_argument, NULL, OPTION_KERNEL },                                      \
	{                                                                                          \
		"read-ahead", required_argument, NULL, OPTION_READ_AHEAD                           \
	}

#define DEPLOYMENT_HELP                                                                            \
	"  --kernel VERSION     order for this Linux, such as 6.1 (default: for any)\n"            \
	"  --read-ahead KIB     order for disks that read so far ahead (default: for 128\n"        \
	"                       and 512). Predictions use these two, or else this machine.\n"

/* False for any other option. */
bool deployment_options_take(int option, struct deployment *deployment);
