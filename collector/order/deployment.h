/* The machines that an order is made for. */
#pragma once

#include "collector/order/reads.h"

#include <stddef.h>

#define FIRST_FORWARDS_RELEASE "6.17"

enum deployment_kernel {
	KERNEL_ANY,
	KERNEL_READS_AROUND,
	KERNEL_READS_FORWARDS,
};

/* Zeros ask for an order that is good everywhere. It never depends on the machine that makes it. */
struct deployment {
	enum deployment_kernel kernel;
	uint64_t read_ahead_bytes;
};

enum {
	MAX_DEPLOYMENT_MACHINES = 4,
};

struct deployment_machines {
	struct read_ahead each[MAX_DEPLOYMENT_MACHINES]; /* the first has the smallest window */
	size_t count;
};

struct deployment_machines deployment_machines(struct deployment deployment);

/* What the deployment names, in place of what a machine has. */
struct read_ahead deployment_override(struct deployment deployment, struct read_ahead machine);

/* For a release such as 6.1 or 6.8.0-45-generic. */
enum deployment_kernel deployment_kernel_of(const char *release);
