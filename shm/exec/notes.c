#include "shm/exec/notes.h"

#include <string.h>

const void *note_find(const Elf64_Phdr *segment, const void *bytes, const char *owner,
		      uint32_t type)
{
	const uint64_t padding = segment->p_align == 8 ? 7 : 3;
	const size_t owner_size = strlen(owner) + 1;
	Elf64_Nhdr header;

	for (uint64_t at = 0;
	     segment->p_type == PT_NOTE && at + sizeof(header) <= segment->p_filesz;) {
		const char *name = (const char *)bytes + at + sizeof(header);
		uint64_t content;

		memcpy(&header, (const char *)bytes + at, sizeof(header));
		content = (at + sizeof(header) + header.n_namesz + padding) & ~padding;
		if (content + header.n_descsz > segment->p_filesz)
			break;
		if (header.n_type == type && header.n_namesz >= owner_size &&
		    !memcmp(name, owner, owner_size))
			return (const char *)bytes + content;
		at = (content + header.n_descsz + padding) & ~padding;
	}
	return NULL;
}
