/* An address space from /proc/PID/maps, for when the kernel's records of mappings are refused. */
#pragma once

#include "collector/perf/attribution.h"

/* Replaces the space's contents with the process's present mappings of code. */
void listed_mappings_read(struct area_catalog *areas, const struct module_catalog *modules,
			  struct address_space *space, int pid);
