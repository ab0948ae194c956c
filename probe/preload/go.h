/* What the probe does for a module with Go's code: its handlers, and the times of its inits. */
#pragma once

#include "probe/preload/site_table.h"
#include "shm/events.h"

#include <link.h>

/* Whether a loaded module shows a sign of Go. `segments` may be empty. */
bool go_is_in_module(const struct link_map *map, const Elf64_Phdr *segments, size_t segment_count);

/* Before such a module is armed. Returns why it must not be, or ARM_DONE. */
enum arm_status go_prepare(const struct armed_layout *layout);

/* Called by arch_go_system_call_handler, as system_call_handle is. */
void go_system_call_handle(struct site_table *table, uint32_t ticket, void *registers,
			   uint64_t frame_pointer);
