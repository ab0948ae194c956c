#include "collector/order/deployment.h"

#include <string.h>

/* Linux's default, and that of the disks on which onset is measured. */
static const uint64_t usual_windows[] = { 128 << 10, 512 << 10 };

struct deployment_machines deployment_machines(struct deployment deployment)
{
	struct deployment_machines machines = { 0 };

	for (size_t size = 0; size < (deployment.read_ahead_bytes ? 1 : 2); size++) {
		const uint64_t bytes = deployment.read_ahead_bytes ?: usual_windows[size];

		if (deployment.kernel != KERNEL_READS_AROUND)
			machines.each[machines.count++] = (struct read_ahead){ .bytes = bytes };
		if (deployment.kernel != KERNEL_READS_FORWARDS)
			machines.each[machines.count++] =
				(struct read_ahead){ bytes, .is_centred = true };
	}
	return machines;
}

struct read_ahead deployment_override(struct deployment deployment, struct read_ahead machine)
{
	return (struct read_ahead){
		.bytes = deployment.read_ahead_bytes ?: machine.bytes,
		.is_centred = deployment.kernel ? deployment.kernel == KERNEL_READS_AROUND
						: machine.is_centred,
		.is_assumed = machine.is_assumed && !deployment.read_ahead_bytes,
	};
}

enum deployment_kernel deployment_kernel_of(const char *release)
{
	return strverscmp(release, FIRST_FORWARDS_RELEASE) < 0 ? KERNEL_READS_AROUND
							       : KERNEL_READS_FORWARDS;
}
