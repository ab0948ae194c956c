#include "collector/analysis/page_map.h"

#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"
#include "collector/analysis/traces.h"

#include <sys/param.h>

enum {
	PAGE_BYTES = 4096
};

/* A called function or a faulting page, kept until the map's cell size has been chosen. */
struct touch {
	uint64_t key; /* its first address */
	uint64_t last_address;
	struct map_cell cell;
};

static void merge_cell(struct map_cell *sum, const struct map_cell *cell)
{
	const uint64_t count = sum->count + cell->count;

	if (!sum->count || cell->time_ns < sum->time_ns)
		*sum = *cell;
	sum->count = count;
}

/* Sets the size of the cells, and returns the number of the first. */
static uint64_t fit_cells(struct page_map *map, const struct touch *touches, size_t count)
{
	uint64_t low = UINT64_MAX, high = 0;

	for (const struct touch *touch = touches; touch < touches + count; touch++) {
		low = MIN(low, touch->key);
		high = MAX(high, touch->last_address);
	}
	array_each(section, map->sections) {
		low = MIN(low, section->address);
		high = MAX(high, saturating_add(section->address, section->size));
	}
	map->cell_bytes = PAGE_BYTES;
	while (MAX(high - low, map->code_size) / map->cell_bytes >= MAP_MAX_CELLS - 1)
		map->cell_bytes *= 2;
	return low / map->cell_bytes;
}

static void add_map(struct page_map **maps, struct page_map map, const struct touch *touches,
		    size_t count)
{
	struct map_cell *cells;
	uint64_t first, end = 0;

	if (!count)
		return;
	first = fit_cells(&map, touches, count);
	cells = memory_zeroed(MAP_MAX_CELLS, sizeof(*cells));
	for (const struct touch *touch = touches; touch < touches + count; touch++) {
		const uint64_t last = touch->last_address / map.cell_bytes;

		for (uint64_t number = touch->key / map.cell_bytes; number <= last; number++)
			merge_cell(&cells[number - first], &touch->cell);
		end = MAX(end, last + 1);
	}
	for (uint64_t number = first; number < end; number++) {
		cells[number - first].number = number;
		if (cells[number - first].count)
			arrput(map.cells, cells[number - first]);
	}
	free(cells);
	arrput(*maps, map);
}

static int most_cells_first(const void *left, const void *right)
{
	const struct page_map *a = left, *b = right;

	return COMPARE(arrlenu(b->cells), arrlenu(a->cells)) ?: COMPARE(a->path, b->path);
}

static struct touch touch_of(const struct function_use *use)
{
	const struct trace_function *function = use->function;

	return (struct touch){ function->address,
			       saturating_add(function->address, MAX(function->size, 1) - 1),
			       { .time_ns = use->time_ns, .count = 1, .function = function } };
}

struct page_map *page_maps_of_calls(const struct trace_set *set, const struct function_use *uses)
{
	struct touch **by_module = memory_zeroed(arrlenu(set->modules), sizeof(*by_module));
	struct page_map *maps = NULL;

	array_each(use, uses)
		if (use->time_ns != NO_TIME)
			arrput(by_module[use->function->module], touch_of(use));
	array_each(module, set->modules) {
		struct touch *touches = by_module[module - set->modules];

		add_map(&maps,
			(struct page_map){ .path = module->path, .code_size = module->code_size },
			touches, arrlenu(touches));
		arrfree(touches);
	}
	free(by_module);
	array_sort(maps, most_cells_first);
	return maps;
}

/* `pages` is a map. */
static void add_fault(struct touch **pages, const struct image_faults *fault,
		      uint64_t since_exec_ns)
{
	const uint64_t page = fault->address - fault->address % PAGE_BYTES;
	const struct map_cell cell = {
		.time_ns = since_exec_ns,
		.count = 1,
		.symbol = trace_find_extent(fault->area->symbols, fault->address),
	};

	if (hmgeti(*pages, page) < 0)
		hmputs(*pages, ((struct touch){ .key = page, .last_address = page }));
	merge_cell(&hmgetp(*pages, page)->cell, &cell);
}

struct page_map *page_maps_of_faults(const struct trace_set *set, bool only_major)
{
	struct touch **by_area = memory_zeroed(arrlenu(set->areas), sizeof(*by_area));
	struct traces traces = traces_find(set);
	struct delays delays = delays_find(set);
	struct page_map *maps = NULL;

	array_each(trace, traces.all)
		array_each(image, trace->images)
			for (struct image_faults faults = image_faults_read(set, *image);
			     image_faults_next(&faults);)
				if (faults.area->flags & AREA_IS_MODULE &&
				    (faults.is_major || !only_major))
					add_fault(&by_area[faults.area - set->areas], &faults,
						  undelayed_time(&delays, trace->images[0],
								 trace->images[0]->start_ns,
								 faults.time_ns));
	array_each(area, set->areas) {
		struct touch *pages = by_area[area - set->areas];

		add_map(&maps, (struct page_map){ .path = area->path, .sections = area->sections },
			pages, hmlenu(pages));
		hmfree(pages);
	}
	delays_free(&delays);
	traces_free(&traces);
	free(by_area);
	array_sort(maps, most_cells_first);
	return maps;
}

void page_maps_free(struct page_map *maps)
{
	array_each(map, maps)
		arrfree(map->cells);
	arrfree(maps);
}
