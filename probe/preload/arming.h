/* Maps an armed copy into the process. No thread may be running the module's code. */
#pragma once

#include "probe/preload/site_table.h"
#include "shm/channel.h"

struct armed_module {
	struct site_table *_Atomic table; /* or NULL */
	_Atomic uint64_t text_start, text_end;
};

/* On failure the module runs as it is. */
enum arm_status arming_apply(struct armed_module *module, uint64_t bias, const struct reply *reply,
			     int copy_fd);

/* After the module has been unloaded. */
void arming_release(struct site_table *table);
