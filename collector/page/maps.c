/* The maps of each binary's pages. */
#include "collector/page/parts.h"
#include "collector/report/names.h"

static void put_section(struct page_writer *writer, const void *set, const void *row)
{
	const struct trace_extent *section = row;

	page_put_text(writer, "name", trace_text(set, section->name));
	json_number(writer->json, "address", section->address);
	json_number(writer->json, "size", section->size);
}

static void put_cell(struct page_writer *writer, const struct trace_set *set,
		     const struct map_cell *cell)
{
	const char *symbol = cell->symbol ? trace_text(set, cell->symbol->name) : NULL;

	json_begin_array(writer->json, NULL);
	json_number(writer->json, NULL, cell->number);
	json_number(writer->json, NULL, cell->time_ns);
	json_number(writer->json, NULL, cell->count);
	if (cell->function)
		page_take_text(writer, NULL, name_in_source(set, cell->function));
	else
		page_take_text(writer, NULL, symbol ? text_demangle(symbol) : NULL);
	json_end_array(writer->json);
}

static void put_map(struct page_writer *writer, const struct trace_set *set,
		    const struct page_map *map)
{
	json_begin_object(writer->json, NULL);
	page_put_text(writer, "path", trace_text(set, map->path));
	json_number(writer->json, "cell_bytes", map->cell_bytes);
	json_number(writer->json, "code_size", map->code_size);
	if (map->cells[0].function)
		json_number(writer->json, "build", map->cells[0].function->module);
	else
		json_null(writer->json, "build");
	page_put_list(writer, "sections", map->sections, LIMIT_ROWS, put_section, set);
	json_begin_array(writer->json, "cells");
	array_each(cell, map->cells)
		put_cell(writer, set, cell);
	json_end_array(writer->json);
	json_end_object(writer->json);
}

/* A map is whole or absent, since a missing cell would read as a blank one. */
static void put_maps(struct page_writer *writer, const struct trace_set *set, const char *key,
		     const struct page_map *maps)
{
	size_t maps_left = page_limit(writer, LIMIT_MAPS);
	size_t cells_left = page_limit(writer, LIMIT_CELLS);

	page_begin_list(writer, key, arrlenu(maps));
	array_each(map, maps) {
		if (!maps_left || arrlenu(map->cells) > cells_left)
			continue;
		maps_left--;
		cells_left -= arrlenu(map->cells);
		put_map(writer, set, map);
	}
	page_end_list(writer);
}

void page_put_maps(struct page_writer *writer, const struct study *study)
{
	json_begin_object(writer->json, "maps");
	put_maps(writer, study->set, "calls", study->call_maps);
	put_maps(writer, study->set, "faults", study->fault_maps);
	put_maps(writer, study->set, "major", study->major_fault_maps);
	json_end_object(writer->json);
}
