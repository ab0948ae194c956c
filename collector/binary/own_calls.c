#include "collector/binary/own_calls.h"

#include "collector/binary/go_table.h"
#include "formats/base/containers.h"

#include <string.h>

static bool stands_alone(const struct elf_file *file)
{
	uint64_t unused;

	array_each(segment, file->segments)
		if (segment->p_type == PT_INTERP)
			return false;
	return file->header.e_entry && !elf_file_dynamic_tag(file, DT_NEEDED, &unused);
}

bool is_static_program(const struct elf_file *file)
{
	uint64_t flags;

	return stands_alone(file) &&
	       (file->header.e_type == ET_EXEC ||
		(elf_file_dynamic_tag(file, DT_FLAGS_1, &flags) && flags & DF_1_PIE));
}

/* It is the loader too, and exports the list of modules under this name. */
static bool is_musl(const struct elf_file *file)
{
	static const char list[] = "_dl_debug_addr";
	uint64_t names, size, available;
	const uint8_t *bytes;

	if (!stands_alone(file) || !elf_file_dynamic_tag(file, DT_STRTAB, &names) ||
	    !elf_file_dynamic_tag(file, DT_STRSZ, &size))
		return false;
	bytes = elf_file_at(file, names, &available);
	return bytes && size <= available && memmem(bytes, size, list, sizeof(list));
}

bool makes_own_calls(const struct elf_file *file)
{
	return is_static_program(file) || is_musl(file) || go_is_in(file);
}
