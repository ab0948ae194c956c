/* Records the system calls that the stubs around them show. */
#pragma once

#include "probe/preload/site_table.h"

/* Called by arch_system_call_handler, with the program's frame pointer. */
void system_call_handle(const struct site_table *table, uint32_t ticket, void *registers,
			uint64_t frame_pointer);
