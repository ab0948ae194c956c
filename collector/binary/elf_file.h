/* An ELF file in memory, addressed as the loader would lay it out. Its content is not trusted. */
#pragma once

#include "collector/prepared/debug_file.h"

#include <gelf.h>
#include <stdbool.h>

#ifndef DT_RELR /* before glibc 2.36 */
#define DT_RELR 36
#endif

struct address_range {
	uint64_t start, end;
};

static inline bool range_contains(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct elf_section {
	Elf_Scn *handle;
	GElf_Shdr header;
	const char *name;
};

struct elf_file {
	uint8_t *bytes; /* a private copy, which may be changed */
	size_t size;
	Elf *elf;
	GElf_Ehdr header;
	GElf_Phdr *segments; /* arrays */
	struct elf_section *sections;
};

/* Gives -ENOEXEC for what is not ELF. Close the file whatever the result. */
int elf_file_open(struct elf_file *file, int fd);
void elf_file_close(struct elf_file *file);

/* The loaded bytes at `address`, and how many follow in the file. NULL where there are none. */
uint8_t *elf_file_at(const struct elf_file *file, uint64_t address, uint64_t *available);

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
bool elf_file_dynamic_tag(const struct elf_file *file, int64_t tag, uint64_t *value);

/* The dynamic relocations, and the addends of those of one type, as arrays. */
Elf64_Rela *elf_file_relocations(const struct elf_file *file);
uint64_t *elf_file_addends(const struct elf_file *file, uint32_t type);

/* Whether a read-only segment holds these bytes. */
bool elf_file_mentions(const struct elf_file *file, const char *text, size_t size);

/* Of the executable segments. These two tell whether a trace was recorded from this build. */
void elf_file_hash_code(const struct elf_file *file, uint64_t *hash, uint64_t *code_size);

void elf_file_debug_reference(const struct elf_file *file, struct debug_reference *reference);
