/* Records the system calls that the stubs of the C library and the loader show. */
#pragma once

#include "probe/preload/site_table.h"

/* Called by arch_system_call_handler, with the program's frame pointer. */
void system_call_handle(const struct site_table *table, uint32_t ticket, const void *registers,
			uint64_t frame_pointer);
