#include "collector/order/pieces.h"

#include "collector/order/name_index.h"

enum {
	FUNCTION_ALIGNMENT = 16, /* what GCC and clang give x86-64 functions when they optimise */
	/* A map is of this link if no more than one function in so many disagrees with it. */
	MAP_TOLERANCE = 20,
};

const char *const section_prefixes[] = { ".text.startup.", ".text.unlikely.", ".text.hot.",
					 ".text.exit.",	   ".text.",	      NULL };

const char *section_symbol(const char *name)
{
	for (const char *const *prefix = section_prefixes; *prefix; prefix++) {
		const size_t length = strlen(*prefix) - 1;

		if (!strncmp(name, *prefix, length) && (!name[length] || name[length] == '.'))
			return name[length] && name[length + 1] ? name + length + 1 : NULL;
	}
	return NULL;
}

uint64_t part_align(const struct part *part, uint64_t address)
{
	const uint64_t bits = part->address | FUNCTION_ALIGNMENT;

	return address + -address % (bits & -bits);
}

static bool has_name(const struct program *program, const struct program_function *function,
		     const char *name)
{
	for (uint32_t alias = 0; alias < function->name_count; alias++)
		if (!strcmp(program_name(program, function, alias), name))
			return true;
	return false;
}

/* Returns false if the map's addresses are not the program's. */
static bool locate_by_address(const struct program *program, const struct link_map *map,
			      const struct link_section **sections)
{
	size_t next = 0, movable = 0, disagreeing = 0;

	array_each(function, program->functions) {
		const struct link_section *section;
		const char *symbol;

		while (next < arrlenu(map->sections) &&
		       map->sections[next].address <= function->address)
			next++;
		if (function->is_fixed)
			continue;
		movable++;
		section = next ? &map->sections[next - 1] : NULL;
		if (!section || function->address - section->address >= section->size) {
			disagreeing++;
			continue;
		}
		sections[function - program->functions] = section;
		symbol = section_symbol(section->name);
		/* Where the section is just this function, the two have one name or one size. */
		if (function->address == section->address)
			disagreeing += symbol && function->name_count &&
				       function->size != section->size &&
				       !has_name(program, function, symbol);
		else
			disagreeing += !function->is_invisible &&
				       function->address - section->address + function->size >
					       section->size;
	}
	return disagreeing * MAP_TOLERANCE <= movable;
}

static void locate_by_name(const struct program *program, const struct link_map *map,
			   const struct name_index *names, const struct link_section **sections)
{
	memset(sections, 0, arrlenu(program->functions) * sizeof(*sections));
	array_each(section, map->sections) {
		const struct name_matches found =
			name_index_find(names, section_symbol(section->name) ?: "");

		for (size_t index = 0; index < found.count; index++)
			sections[found.first[index].function] = section;
	}
}

/* A name of its own moves nothing else along. */
static int rate_name(const struct program *program, const struct name_index *names,
		     uint32_t function)
{
	const char *name = program_name(program, &program->functions[function], 0);

	return !name ? 0 : name_index_find(names, name).count > 1 ? 1 : 2;
}

static void list_parts(struct pieces *pieces, const struct program *program,
		       const struct link_map *map)
{
	const struct link_section **sections =
		memory_zeroed(arrlenu(program->functions), sizeof(*sections));
	struct name_index names =
		map ? name_index_build(program, NAME_EXACT) : (struct name_index){ 0 };

	pieces->map_is_foreign = map && !locate_by_address(program, map, sections);
	if (pieces->map_is_foreign)
		locate_by_name(program, map, &names, sections);
	for (uint32_t number = 0; number < arrlenu(program->functions); number++) {
		const struct program_function *function = &program->functions[number];
		const struct link_section *whole = pieces->map_is_foreign ? NULL : sections[number];
		struct part *last = pieces->parts ? &arrlast(pieces->parts) : NULL;

		if (whole && last && last->section == whole) {
			last->function_count = number + 1 - last->first_function;
			if (rate_name(program, &names, number) >
			    rate_name(program, &names, last->named_function))
				last->named_function = number;
		} else if (!function->is_fixed) {
			arrput(pieces->parts,
			       ((struct part){ whole ? whole->address : function->address,
					       whole ? whole->size : function->size, number, 1,
					       number, sections[number], NO_PART }));
		}
	}
	name_index_free(&names);
	free(sections);
}

/* Lines end at a newline, lose their outer white space, and are comments after a #. */
static bool fits_on_a_line(const char *name)
{
	return name && *name && !strchr("# \t", *name) && !strpbrk(name, "\r\n");
}

/* A hash of what names the part to the linker, or 0 if nothing can. */
static uint64_t handle_of(const struct pieces *pieces, const struct program *program,
			  const struct part *part)
{
	const char *name = program_name(program, &program->functions[part->named_function], 0);
	const struct link_section *section = pieces->linker == LINKER_LLD ? NULL : part->section;

	if (!fits_on_a_line(section ? section->name : name))
		return 0;
	if (section && pieces->linker == LINKER_BFD && !section_symbol(section->name))
		return name_hash(section->name) + 3 * name_hash(section->object);
	return name_hash(section ? section->name : name);
}

void pieces_find(struct pieces *pieces, const struct program *program, const struct link_map *map,
		 enum linker linker)
{
	struct {
		uint64_t key;
		uint32_t value;
	} *last_with_handle = NULL;

	*pieces = (struct pieces){ .linker = linker };
	pieces->of_function = memory_zeroed(arrlenu(program->functions), sizeof(uint32_t));
	memset(pieces->of_function, 0xff, arrlenu(program->functions) * sizeof(uint32_t));
	list_parts(pieces, program, map);
	hmdefault(last_with_handle, NO_PART);
	for (uint32_t number = 0; number < arrlenu(pieces->parts); number++) {
		const struct part *part = &pieces->parts[number];
		const uint64_t handle = handle_of(pieces, program, part);
		const uint32_t previous = hmget(last_with_handle, handle);
		uint32_t piece = (uint32_t)arrlenu(pieces->list);

		if (!handle)
			continue;
		if (previous == NO_PART) {
			arrput(pieces->list, ((struct piece){ .first_part = number }));
		} else {
			pieces->parts[previous].next = number;
			piece = pieces->of_function[pieces->parts[previous].first_function];
		}
		hmput(last_with_handle, handle, number);
		pieces->list[piece].size += part_align(part, part->size);
		for (uint32_t index = 0; index < part->function_count; index++)
			pieces->of_function[part->first_function + index] = piece;
	}
	hmfree(last_with_handle);
}

void pieces_free(struct pieces *pieces)
{
	arrfree(pieces->parts);
	arrfree(pieces->list);
	free(pieces->of_function);
	*pieces = (struct pieces){ 0 };
}
