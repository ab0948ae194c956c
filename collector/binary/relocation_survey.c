#include "collector/binary/relocation_survey.h"

#include "collector/binary/arch.h"

#ifndef SHT_RELR /* before glibc 2.36 */
#define SHT_RELR 19
#endif

enum {
	WORD = 8,
	/* A word of a packed table is an address, or with its lowest bit set, a map of the next. */
	WORDS_IN_BITMAP = 63,
	PAGE_BYTES = 4096,
};

/* Arrays of the addresses that the loader writes to. */
struct targets {
	uint64_t *relative, *other;
};

static void read_plain(struct targets *targets, Elf_Data *table, uint32_t relative_type)
{
	GElf_Rela entry;

	for (int index = 0; gelf_getrela(table, index, &entry); index++) {
		if (GELF_R_TYPE(entry.r_info) == relative_type)
			arrput(targets->relative, entry.r_offset);
		else
			arrput(targets->other, entry.r_offset);
	}
}

static void read_packed(struct targets *targets, const Elf_Data *table)
{
	uint64_t next = 0, word;

	for (size_t at = 0; table->d_buf && at + WORD <= table->d_size; at += WORD) {
		memcpy(&word, (const uint8_t *)table->d_buf + at, WORD);
		if (!(word & 1)) {
			arrput(targets->relative, word);
			next = word + WORD;
			continue;
		}
		for (int bit = 1; bit <= WORDS_IN_BITMAP; bit++, next += WORD)
			if (word >> bit & 1)
				arrput(targets->relative, next);
	}
}

/* `addresses` is a sorted array. */
static uint64_t packed_size(const uint64_t *addresses)
{
	uint64_t words = 0, reach = 0;
	bool has_bitmap = false; /* for the words from `reach` back */

	array_each(address, addresses) {
		if (has_bitmap && *address < reach)
			continue;
		has_bitmap = words && *address - reach < (uint64_t)WORDS_IN_BITMAP * WORD;
		reach = has_bitmap ? reach + (uint64_t)WORDS_IN_BITMAP * WORD : *address + WORD;
		words++;
	}
	return words * WORD;
}

static uint64_t count_own_pages(const struct targets *targets)
{
	uint64_t count = 0;
	size_t other = 0;

	array_each(address, targets->relative) {
		const uint64_t page = *address / PAGE_BYTES;

		if (address != targets->relative && address[-1] / PAGE_BYTES == page)
			continue;
		while (other < arrlenu(targets->other) && targets->other[other] / PAGE_BYTES < page)
			other++;
		count += other == arrlenu(targets->other) ||
			 targets->other[other] / PAGE_BYTES > page;
	}
	return count;
}

struct relative_relocations relocation_survey(const struct elf_file *file)
{
	struct relative_relocations found = { 0 };
	struct targets targets = { 0 };
	uint64_t flags;

	array_each(section, file->sections) {
		const uint32_t type = section->header.sh_type;
		Elf_Data *table = section->header.sh_flags & SHF_ALLOC &&
						  (type == SHT_RELA || type == SHT_RELR)
					  ? elf_getdata(section->handle, NULL)
					  : NULL;

		if (table && type == SHT_RELA)
			read_plain(&targets, table, arch_of(file)->relative_relocation);
		if (table && type == SHT_RELR)
			read_packed(&targets, table);
		found.is_packed |= type == SHT_RELR;
	}
	array_sort(targets.relative, compare_uint64);
	array_sort(targets.other, compare_uint64);
	found.count = arrlenu(targets.relative);
	found.packed_bytes = packed_size(targets.relative);
	found.table_bytes = found.is_packed ? found.packed_bytes : found.count * sizeof(Elf64_Rela);
	found.own_pages = count_own_pages(&targets);
	found.is_of_pie = elf_file_dynamic_tag(file, DT_FLAGS_1, &flags) && flags & DF_1_PIE;
	arrfree(targets.relative);
	arrfree(targets.other);
	return found;
}
