/* What a module's PT_GNU_PROPERTY asks of the kernel or the loader. */
#pragma once

#include "shm/aarch64/instructions.h"

#include <elf.h>

/* Whether its code is to be mapped so that an indirect branch must land on a pad. */
static inline bool a64_asks_for_bti(const uint8_t *note, uint64_t size)
{
	/* After the note's header and name, each is a type, a size, and data padded to 8 bytes. */
	for (uint64_t at = sizeof(Elf64_Nhdr) + sizeof("GNU"); at + 12 <= size;
	     at += 8 + (a64_read(note + at + 4) + UINT64_C(7)) / 8 * 8)
		if (a64_read(note + at) == GNU_PROPERTY_AARCH64_FEATURE_1_AND)
			return a64_read(note + at + 8) & GNU_PROPERTY_AARCH64_FEATURE_1_BTI;
	return false;
}
