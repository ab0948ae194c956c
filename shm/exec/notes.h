/* The ELF notes of libonset.a, and Go's. Segments have them, so they outlast stripping. */
#pragma once

#include <elf.h>
#include <stddef.h>

enum note_type {
	NOTE_TYPE_COMPILED = 1,
	NOTE_TYPE_RESET,
	/* An int32_t: the distance from itself to the module's struct services_slot. */
	NOTE_TYPE_SERVICES,
};

/* Go's linker writes this one, unless it is told to leave out the build id. */
#define GO_NOTE_OWNER "Go"
#define GO_NOTE_TYPE 4

/* Returns the content of a note with this owner and type, or NULL. `bytes` are the segment's. */
const void *note_find(const Elf64_Phdr *segment, const void *bytes, const char *owner,
		      uint32_t type);
