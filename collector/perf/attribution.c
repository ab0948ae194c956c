#include "collector/perf/attribution.h"

#include <sys/mman.h>

bool is_armed_copy(struct area_catalog *areas, const struct module_catalog *modules,
		   struct backing *backing)
{
	/* With the cache on overlayfs, only the open file may have the inode that is known. */
	return module_catalog_is_copy(modules, backing->inode) ||
	       (area_catalog_open_module(areas, backing) &&
		module_catalog_is_copy(modules, backing->identity.inode));
}

const struct backing *attribute_mapping(struct area_catalog *areas,
					const struct module_catalog *modules,
					struct address_space *space,
					const struct perf_mapping *mapping)
{
	struct backing *backing = area_catalog_find(areas, mapping);

	if (mapping->protection & PROT_EXEC && is_armed_copy(areas, modules, backing)) {
		/* An armed copy stands for the code that it lies over. The rest of it is stubs. */
		if (address_space_find(space, mapping->start).is_module)
			return NULL;
		backing = area_catalog_memory(areas, AREA_PROBE);
	}
	address_space_map(space, mapping, backing);
	return backing;
}

static struct block_reference refer(struct area_catalog *areas, struct place place,
				    uint64_t address)
{
	if (!place.backing || place.backing->is_probe)
		place = (struct place){ .backing = area_catalog_memory(
						areas, place.backing ? AREA_PROBE : AREA_UNKNOWN) };
	return (struct block_reference){
		REFER_TO_AREA,
		place.is_module ? area_catalog_touch(areas, place.backing, address - place.bias)
				: area_catalog_number(areas, place.backing),
		place.bias
	};
}

struct trace_fault attribute_fault(struct area_catalog *areas, const struct address_space *space,
				   const struct perf_item *item, bool has_lost_records)
{
	const struct place code = address_space_find(space, item->instruction);
	struct place place = address_space_find(space, item->address);

	/* The kernel records no mremap, which is how a large realloc grows. */
	if (!place.backing && !has_lost_records)
		place.backing = area_catalog_memory(areas, AREA_ANONYMOUS);
	/* A fault of the probe's code is onset's own, except in a module's data or on the stack:
	 * the target would have touched those pages anyway. */
	if (code.backing && code.backing->is_probe && place.backing &&
	    (!place.is_module || place.is_code) && strcmp(place.backing->path, AREA_STACK) != 0)
		place = code;
	return (struct trace_fault){ .clock_ns = item->time_ns,
				     .address = item->address,
				     .instruction = item->instruction,
				     .area = refer(areas, place, item->address),
				     .code_area = refer(areas, code, item->instruction),
				     .thread = (uint32_t)item->thread,
				     .is_major = item->kind == ITEM_MAJOR_FAULT };
}
