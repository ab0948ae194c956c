#include "collector/prepared/own_recorder.h"

#include "shm/exec/notes.h"
#include "shm/exec/session.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static bool judge(const uint8_t *file, uint64_t size)
{
	const Elf64_Ehdr *header = (const void *)file;
	bool names_session = false, has_slot = false;

	if (size < sizeof(*header) || header->e_phoff > size ||
	    header->e_phnum > (size - header->e_phoff) / sizeof(Elf64_Phdr))
		return false;
	for (size_t index = 0; index < header->e_phnum; index++) {
		Elf64_Phdr segment;
		const uint8_t *bytes;

		memcpy(&segment, file + header->e_phoff + index * sizeof(segment), sizeof(segment));
		if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset)
			continue;
		bytes = file + segment.p_offset;
		if (note_find(&segment, bytes, "onset", NOTE_TYPE_COMPILED))
			return true;
		has_slot |= note_find(&segment, bytes, "onset", NOTE_TYPE_SERVICES) != NULL;
		names_session |=
			segment.p_type == PT_LOAD && !(segment.p_flags & PF_W) &&
			memmem(bytes, segment.p_filesz, SESSION_VARIABLE, sizeof(SESSION_VARIABLE));
	}
	return names_session && !has_slot;
}

bool has_own_recorder(int module_fd)
{
	struct stat status;
	void *file = fstat(module_fd, &status) ? MAP_FAILED
					       : mmap(NULL, (size_t)status.st_size, PROT_READ,
						      MAP_PRIVATE, module_fd, 0);
	bool result;

	if (file == MAP_FAILED)
		return false;
	result = judge(file, (uint64_t)status.st_size);
	munmap(file, (size_t)status.st_size);
	return result;
}
