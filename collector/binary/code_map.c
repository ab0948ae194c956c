#include "collector/binary/code_map.h"

#include "collector/binary/arch.h"
#include "formats/base/containers.h"

#include <string.h>

unsigned code_map_marks(const struct code_map *map, uint64_t start, uint64_t end)
{
	unsigned marks = 0;

	for (uint64_t address = start; address < end && range_contains(map->span, address);
	     address++)
		marks |= map->marks[address - map->span.start];
	return marks;
}

bool code_map_is_go(const struct code_map *map, uint64_t address)
{
	struct go_frame frame;

	return map->go && go_table_frame_at(map->go, address, &frame);
}

/* Absolute addresses: any word in a fixed executable, and otherwise those that get relocated. */
static void scan_pointers(struct code_map *map)
{
	const struct elf_file *file = map->file;
	uint64_t *addends = elf_file_addends(file, arch_of(file)->relative_relocation);
	uint64_t unused;
	const bool has_packed_relocations = elf_file_dynamic_tag(file, DT_RELR, &unused);

	array_each(addend, addends)
		code_map_mark(map, *addend, MARK_POINTED_AT);
	arrfree(addends);
	array_each(segment, file->segments) {
		uint64_t size;
		const uint8_t *bytes = elf_file_at(file, segment->p_vaddr, &size);

		if (segment->p_type != PT_LOAD ||
		    !(file->header.e_type == ET_EXEC ||
		      (has_packed_relocations && segment->p_flags & PF_W)))
			continue;
		for (uint64_t at = -segment->p_vaddr % 8, word; at + 8 <= size; at += 8) {
			memcpy(&word, bytes + at, sizeof(word));
			code_map_mark(map, word, MARK_POINTED_AT);
		}
	}
}

/* Cuts the code at the unwind entries, since decoding is sure to be in step at their starts. */
static struct code_piece *cut_into_pieces(struct address_range *areas, struct unwind_entry *entries)
{
	struct code_piece *pieces = NULL;
	size_t next = 0;

	array_each(area, areas) {
		uint64_t end = area->start;

		for (; next < arrlenu(entries) && entries[next].range.start < area->end; next++) {
			const struct address_range range = entries[next].range;

			if (range.start < end || range.end > area->end)
				continue;
			arrput(pieces, ((struct code_piece){ { end, range.start }, false }));
			arrput(pieces, ((struct code_piece){ range, true }));
			end = range.end;
		}
		arrput(pieces, ((struct code_piece){ { end, area->end }, false }));
	}
	return pieces;
}

void code_map_build(struct code_map *map, const struct elf_file *file, struct address_range *areas,
		    struct unwind_entry *entries, code_progress *progress, void *context)
{
	struct code_piece *pieces = cut_into_pieces(areas, entries);

	*map = (struct code_map){ .file = file,
				  .span = { areas[0].start, arrlast(areas).end },
				  .progress = progress,
				  .context = context };
	map->marks = memory_zeroed(map->span.end - map->span.start, 1);
	arch_of(file)->mark_targets(map, pieces);
	scan_pointers(map);
	arrfree(pieces);
}

void code_map_report(const struct code_map *map, uint64_t reached)
{
	if (map->progress)
		map->progress(map->context, reached - map->span.start,
			      map->span.end - map->span.start);
}

void code_map_free(struct code_map *map)
{
	free(map->marks);
	arrfree(map->system_calls);
}
