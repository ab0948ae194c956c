#include "collector/cli/deployment_options.h"

#include "collector/cli/command.h"

#include <stdio.h>
#include <string.h>

static enum deployment_kernel option_kernel(void)
{
	int end = 0;

	if (!strcmp(optarg, "any"))
		return KERNEL_ANY;
	sscanf(optarg, "%*2[0-9].%*[0-9]%n", &end);
	if (!end)
		exit_for_usage("--kernel takes a version of Linux as `uname -r` prints it, such as "
			       "6.1, or \"any\", not \"%s\"",
			       optarg);
	return deployment_kernel_of(optarg);
}

bool deployment_options_take(int option, struct deployment *deployment)
{
	if (option == OPTION_KERNEL)
		deployment->kernel = option_kernel();
	if (option == OPTION_READ_AHEAD)
		deployment->read_ahead_bytes = option_number("--read-ahead", 4, 1 << 20) << 10;
	return option == OPTION_KERNEL || option == OPTION_READ_AHEAD;
}
