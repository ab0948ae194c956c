/* A process's mappings, as the kernel has told of them. It tells of no munmap: the latest wins. */
#pragma once

#include "collector/perf/area_catalog.h"

/* Both are trees of tsearch(3), without overlaps. */
struct address_space {
	void *mappings, *modules;
};

struct place {
	struct backing *backing; /* NULL where no mapping is known */
	uint64_t bias;
	bool is_module;
	bool is_code; /* the mapping may be executed */
};

/* A mapping of an ELF file's code also adds the whole module, from its program headers. */
void address_space_map(struct address_space *space, const struct perf_mapping *mapping,
		       struct backing *backing);
struct place address_space_find(const struct address_space *space, uint64_t address);

struct address_space address_space_copy(const struct address_space *space);
void address_space_free(struct address_space *space);
