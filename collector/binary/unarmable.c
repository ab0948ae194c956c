#include "collector/binary/unarmable.h"

#include "collector/binary/arch.h"
#include "collector/binary/own_file.h"
#include "formats/base/containers.h"
#include "shm/os/page.h"

#include <string.h>

static uint64_t end_of(const GElf_Phdr *segment)
{
	return page_ceiling(segment->p_vaddr + (segment->p_memsz > segment->p_filesz
							? segment->p_memsz
							: segment->p_filesz));
}

static bool shares_a_page(const GElf_Phdr *a, const GElf_Phdr *b)
{
	return page_floor(a->p_vaddr) < end_of(b) && page_floor(b->p_vaddr) < end_of(a);
}

static enum unarmable_reason add_segment(const struct elf_file *file, const GElf_Phdr *segment,
					 struct armed_layout *layout)
{
	const uint64_t start = page_floor(segment->p_vaddr);
	const uint64_t max_end = arch_of(file)->max_code_end;
	uint64_t available;

	if (segment->p_flags & PF_W)
		return UNARMABLE_WRITABLE_TEXT;
	if (segment->p_vaddr > max_end || segment->p_memsz > max_end - segment->p_vaddr ||
	    layout->segment_count == ARMED_MAX_SEGMENTS)
		return UNARMABLE_TOO_LARGE;
	if (segment->p_filesz != segment->p_memsz || segment->p_offset > file->size ||
	    (segment->p_vaddr - segment->p_offset) % page_size() ||
	    elf_file_at(file, segment->p_vaddr, &available) != file->bytes + segment->p_offset ||
	    (layout->segment_count && start < layout->segments[layout->segment_count - 1].address))
		return UNARMABLE_MALFORMED;
	array_each(other, file->segments)
		if (other != segment && other->p_type == PT_LOAD &&
		    (other->p_memsz || other->p_filesz) && shares_a_page(segment, other))
			return UNARMABLE_WRITABLE_TEXT;
	layout->segments[layout->segment_count++] = (struct armed_segment){
		.address = start,
		.offset = page_floor(segment->p_offset),
		.size = page_ceiling(segment->p_vaddr + segment->p_memsz) - start,
	};
	return UNARMABLE_NONE;
}

static bool has_text_relocations(const struct elf_file *file)
{
	uint64_t value;

	return elf_file_dynamic_tag(file, DT_TEXTREL, &value) ||
	       (elf_file_dynamic_tag(file, DT_FLAGS, &value) && value & DF_TEXTREL);
}

static bool checks_itself(const struct elf_file *file, const struct symbol_table *symbols)
{
	/* The bounds of the hashed code in OpenSSL's FIPS object, BoringSSL and wolfCrypt. */
	static const char *const bounds[] = { "FIPS_text_start", "BORINGSSL_bcm_text_start",
					      "wolfCrypt_FIPS_first" };
	/* What a stripped BoringSSL or AWS-LC still has. Writable, or onset would match itself. */
	static char message[] = "FIPS integrity test";

	array_each(symbol, symbols->symbols)
		for (size_t index = 0; index < COUNT_OF(bounds); index++)
			if (!strcmp(symbol->name, bounds[index]))
				return true;
	return elf_file_mentions(file, message, strlen(message));
}

static bool may_look_up_mprotect(const struct elf_file *file)
{
	return elf_file_mentions(file, "mprotect", sizeof("mprotect"));
}

enum unarmable_reason unarmable_reason_find(const struct elf_file *file,
					    const struct symbol_table *symbols,
					    struct armed_layout *layout)
{
	if (!arch_of(file))
		return UNARMABLE_OTHER_MACHINE;
	array_each(segment, file->segments) {
		enum unarmable_reason unarmable_reason = UNARMABLE_NONE;

		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    (segment->p_memsz || segment->p_filesz))
			unarmable_reason = add_segment(file, segment, layout);
		if (unarmable_reason)
			return unarmable_reason;
	}
	if (has_text_relocations(file))
		return UNARMABLE_TEXT_RELOCATIONS;
	if (go_is_in(file) && !symbols->go.count)
		return UNARMABLE_GO;
	if (checks_itself(file, symbols))
		return UNARMABLE_SELF_CHECKING;
	layout->flags |= may_look_for_its_file(file) ? ARMED_IN_PLACE : 0;
	layout->flags |= may_look_up_mprotect(file) ? ARMED_NAMES_MPROTECT : 0;
	return layout->segment_count ? UNARMABLE_NONE : UNARMABLE_NOTHING_TO_ARM;
}
