#include "collector/binary/elf_file.h"

#include "formats/base/containers.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <xxhash.h>

static int read_tables(struct elf_file *file)
{
	size_t segment_count, names = 0;

	if (!gelf_getehdr(file->elf, &file->header) || elf_getphdrnum(file->elf, &segment_count))
		return -ENOEXEC;
	for (size_t index = 0; index < segment_count; index++) {
		GElf_Phdr segment;

		if (!gelf_getphdr(file->elf, (int)index, &segment))
			return -ENOEXEC;
		arrput(file->segments, segment);
	}
	/* The loader needs no sections, so neither do we. */
	elf_getshdrstrndx(file->elf, &names);
	for (Elf_Scn *handle = NULL; (handle = elf_nextscn(file->elf, handle));) {
		struct elf_section section = { .handle = handle };

		if (!gelf_getshdr(handle, &section.header))
			break;
		section.name = elf_strptr(file->elf, names, section.header.sh_name) ?: "";
		arrput(file->sections, section);
	}
	return 0;
}

int elf_file_open(struct elf_file *file, int fd)
{
	struct stat status;
	void *bytes;

	*file = (struct elf_file){ 0 };
	if (fstat(fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode) || (size_t)status.st_size < sizeof(Elf64_Ehdr))
		return -ENOEXEC;
	bytes = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_NORESERVE, fd, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	file->bytes = bytes;
	file->size = (size_t)status.st_size;
	elf_version(EV_CURRENT);
	file->elf = elf_memory(bytes, file->size);
	return file->elf && elf_kind(file->elf) == ELF_K_ELF ? read_tables(file) : -ENOEXEC;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	if (file->bytes)
		munmap(file->bytes, file->size);
	arrfree(file->segments);
	arrfree(file->sections);
	*file = (struct elf_file){ 0 };
}

uint8_t *elf_file_at(const struct elf_file *file, uint64_t address, uint64_t *available)
{
	array_each(segment, file->segments) {
		const uint64_t into = address - segment->p_vaddr;

		if (segment->p_type != PT_LOAD || address < segment->p_vaddr ||
		    into >= segment->p_filesz || segment->p_offset > file->size ||
		    segment->p_filesz > file->size - segment->p_offset)
			continue;
		*available = segment->p_filesz - into;
		return file->bytes + segment->p_offset + into;
	}
	*available = 0;
	return NULL;
}

const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
	array_each(segment, file->segments)
		if (segment->p_type == type)
			return segment;
	return NULL;
}

const struct elf_section *elf_file_section(const struct elf_file *file, const char *name)
{
	array_each(section, file->sections)
		if (!strcmp(section->name, name))
			return section;
	return NULL;
}

const struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type)
{
	array_each(section, file->sections)
		if (section->header.sh_type == type)
			return section;
	return NULL;
}

bool elf_file_dynamic_tag(const struct elf_file *file, int64_t tag, uint64_t *value)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
	uint64_t available = 0;
	const uint8_t *table = segment ? elf_file_at(file, segment->p_vaddr, &available) : NULL;

	*value = 0;
	for (uint64_t at = 0; at + sizeof(Elf64_Dyn) <= available; at += sizeof(Elf64_Dyn)) {
		Elf64_Dyn entry;

		memcpy(&entry, table + at, sizeof(entry));
		if (entry.d_tag == DT_NULL)
			break;
		if (entry.d_tag == tag) {
			*value = entry.d_un.d_val;
			return true;
		}
	}
	return false;
}

Elf64_Rela *elf_file_relocations(const struct elf_file *file)
{
	static const int64_t tags[][2] = { { DT_RELA, DT_RELASZ }, { DT_JMPREL, DT_PLTRELSZ } };
	Elf64_Rela *relocations = NULL;

	for (size_t index = 0; index < COUNT_OF(tags); index++) {
		uint64_t address, size, available, count;
		const uint8_t *table;

		if (!elf_file_dynamic_tag(file, tags[index][0], &address) ||
		    !elf_file_dynamic_tag(file, tags[index][1], &size))
			continue;
		table = elf_file_at(file, address, &available);
		count = (size < available ? size : available) / sizeof(Elf64_Rela);
		if (count)
			memcpy(arraddnptr(relocations, count), table, count * sizeof(Elf64_Rela));
	}
	return relocations;
}

uint64_t *elf_file_addends(const struct elf_file *file, uint32_t type)
{
	Elf64_Rela *relocations = elf_file_relocations(file);
	uint64_t *addends = NULL;

	array_each(relocation, relocations)
		if (ELF64_R_TYPE(relocation->r_info) == type)
			arrput(addends, (uint64_t)relocation->r_addend);
	arrfree(relocations);
	return addends;
}

bool elf_file_mentions(const struct elf_file *file, const char *text, size_t size)
{
	array_each(segment, file->segments) {
		uint64_t available;
		const uint8_t *bytes = elf_file_at(file, segment->p_vaddr, &available);

		if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && bytes &&
		    memmem(bytes, available, text, size))
			return true;
	}
	return false;
}

void elf_file_hash_code(const struct elf_file *file, uint64_t *hash, uint64_t *code_size)
{
	*hash = *code_size = 0;
	array_each(segment, file->segments) {
		uint64_t size;
		const uint8_t *code = elf_file_at(file, segment->p_vaddr, &size);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || !code)
			continue;
		*hash = XXH3_64bits_withSeed(code, size, *hash);
		*code_size += size;
	}
}

void elf_file_debug_reference(const struct elf_file *file, struct debug_reference *reference)
{
	const void *id = NULL;
	const ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
	GElf_Word crc = 0;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);

	*reference = (struct debug_reference){
		.link_crc = crc,
		.has_own_symbols = elf_file_section_of_type(file, SHT_SYMTAB) != NULL,
	};
	for (ssize_t index = 0;
	     index < id_size && 2 * index + 2 < (ssize_t)sizeof(reference->build_id); index++)
		snprintf(reference->build_id + 2 * index, 3, "%02x", ((const uint8_t *)id)[index]);
	snprintf(reference->link, sizeof(reference->link), "%s", link ?: "");
}
