/* Puts the addresses in the kernel's records down to files and kinds of memory. */
#pragma once

#include "collector/modules/module_catalog.h"
#include "collector/perf/address_space.h"
#include "formats/model/faults.h"

/* For a mapping of code. Any other file is opened as a module. */
bool is_armed_copy(struct area_catalog *areas, const struct module_catalog *modules,
		   struct backing *backing);

/* Adds a mapping to the space. Returns what backs it, or NULL if it changes nothing there. */
const struct backing *attribute_mapping(struct area_catalog *areas,
					const struct module_catalog *modules,
					struct address_space *space,
					const struct perf_mapping *mapping);

/* With `has_lost_records`, an address outside every known mapping could be anything. */
struct trace_fault attribute_fault(struct area_catalog *areas, const struct address_space *space,
				   const struct perf_item *item, bool has_lost_records);
