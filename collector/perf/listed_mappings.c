#include "collector/perf/listed_mappings.h"

#include <stdio.h>
#include <sys/mman.h>

/* A line is "START-END PERMISSIONS OFFSET DEVICE INODE PATH". */
static struct perf_mapping *parse_line(char *line)
{
	struct perf_mapping *mapping = memory_zeroed(1, sizeof(*mapping) + strlen(line) + 1);

	mapping->start = strtoull(line, &line, 16);
	mapping->size = strtoull(line + 1, &line, 16) - mapping->start;
	mapping->protection = strlen(line) > 4 && line[3] == 'x' ? PROT_EXEC : 0;
	line += strnlen(line, strlen(" r-xp"));
	mapping->offset = strtoull(line, &line, 16);
	line += strspn(line, " ");
	mapping->inode = strtoull(line + strcspn(line, " "), &line, 10);
	line += strspn(line, " ");
	line[strcspn(line, "\n")] = '\0';
	stpcpy(mapping->path, *line ? line : KERNEL_ANONYMOUS);
	return mapping;
}

static struct perf_mapping **list_mappings(int pid)
{
	struct perf_mapping **mappings = NULL;
	char path[32], *line = NULL;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "re");
	while (maps && getline(&line, &size, maps) > 0)
		arrput(mappings, parse_line(line));
	if (maps)
		fclose(maps);
	free(line);
	return mappings;
}

static bool adjoins_next(struct perf_mapping **mappings, size_t index)
{
	return index + 1 < arrlenu(mappings) &&
	       mappings[index]->start + mappings[index]->size == mappings[index + 1]->start;
}

static bool goes_on_in_next(struct perf_mapping **mappings, size_t index)
{
	return adjoins_next(mappings, index) &&
	       mappings[index]->inode == mappings[index + 1]->inode;
}

/*
 * An armed copy lies over a module's code, so the module shows only in the mapping beside it. A
 * page that has been written to may have split the copy's.
 */
static const struct perf_mapping *find_original(struct area_catalog *areas,
						const struct module_catalog *modules,
						struct perf_mapping **mappings, size_t index)
{
	size_t first = index, last = index;

	while (first && goes_on_in_next(mappings, first - 1))
		first--;
	while (goes_on_in_next(mappings, last))
		last++;
	if (mappings[first]->offset)
		return first && adjoins_next(mappings, first - 1) ? mappings[first - 1] : NULL;
	/* A loader that is aligned for larger pages has a hole before its data, which others fill.
	 */
	while (++last < arrlenu(mappings)) {
		struct backing *backing = area_catalog_find(areas, mappings[last]);

		if (area_catalog_open_module(areas, backing) &&
		    !is_armed_copy(areas, modules, backing))
			return mappings[last];
	}
	return NULL;
}

void listed_mappings_read(struct area_catalog *areas, const struct module_catalog *modules,
			  struct address_space *space, int pid)
{
	struct perf_mapping **mappings = list_mappings(pid);

	address_space_free(space);
	for (size_t index = 0; index < arrlenu(mappings); index++) {
		const struct perf_mapping *mapping = mappings[index], *file = mapping;
		struct backing *backing;

		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each entry was allocated. */
		if (!mapping->protection)
			continue;
		if (is_armed_copy(areas, modules, area_catalog_find(areas, mapping)))
			file = find_original(areas, modules, mappings, index);
		if (!file)
			continue;
		backing = area_catalog_find(areas, file);
		area_catalog_open_module(areas, backing);
		address_space_map(space, mapping, backing);
	}
	array_each(mapping, mappings)
		free(*mapping);
	arrfree(mappings);
}
