#include "collector/binary/own_file.h"

#include "collector/binary/arch.h"
#include "collector/binary/go_table.h"
#include "collector/binary/own_calls.h"
#include "formats/base/containers.h"

#include <string.h>
#include <sys/param.h>

static const char own_maps[] = "/proc/self/maps";

/* As installers and bundles of scripts have. Zeros are only padding. */
static bool has_payload(const struct elf_file *file)
{
	const GElf_Ehdr *header = &file->header;
	uint64_t end = header->e_shoff + (arrlenu(file->sections) + 1) * header->e_shentsize;

	array_each(segment, file->segments)
		end = MAX(end, segment->p_offset + segment->p_filesz);
	array_each(section, file->sections)
		if (section->header.sh_type != SHT_NOBITS)
			end = MAX(end, section->header.sh_offset + section->header.sh_size);
	while (end < file->size && !file->bytes[end])
		end++;
	return end < file->size;
}

struct maps_user {
	const struct elf_file *file;
	bool names_maps, has_mode_of_glibc;
};

static void see_text(void *context, uint64_t address)
{
	struct maps_user *user = context;
	uint64_t size;
	const uint8_t *text = elf_file_at(user->file, address, &size);

	if (!text)
		return;
	user->names_maps |= size >= sizeof(own_maps) && !memcmp(text, own_maps, sizeof(own_maps));
	user->has_mode_of_glibc |= size >= sizeof("rce") && !memcmp(text, "rce", sizeof("rce"));
}

/* Each static glibc reads them, but for stacks and protections. Its mode of fopen is its own. */
static bool only_glibc_reads_maps(const struct elf_file *file)
{
	struct unwind_entry *entries = unwind_entries_read(file);
	bool by_glibc = false, by_another = false;

	array_each(entry, entries) {
		struct maps_user user = { .file = file };

		arch_of(file)->guess_references(file, entry->range, see_text, &user);
		*(user.has_mode_of_glibc ? &by_glibc : &by_another) |= user.names_maps;
	}
	arrfree(entries);
	return by_glibc && !by_another;
}

bool may_look_for_its_file(const struct elf_file *file)
{
	static const char maps_by_pid[] = "/proc/%d/maps";

	if (has_payload(file) || elf_file_mentions(file, maps_by_pid, sizeof(maps_by_pid)))
		return true;
	/* Go's strings end without a NUL. Its profiler reads the mappings. */
	if (go_is_in(file))
		return elf_file_mentions(file, own_maps, strlen(own_maps));
	return elf_file_mentions(file, own_maps, sizeof(own_maps)) &&
	       !(is_static_program(file) && only_glibc_reads_maps(file));
}
