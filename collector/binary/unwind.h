/* The code ranges in .eh_frame. They show where functions are even in a stripped binary. */
#pragma once

#include "collector/binary/elf_file.h"

struct unwind_entry {
	struct address_range range;
	uint64_t exception_table; /* its address, or 0 */
	/* If the rules at its first byte are just those of its CIE: that one's number, from 1. */
	uint32_t unchanged_cie;
	/* At its first byte the stack is as a call leaves it. */
	bool starts_like_a_function;
	bool is_bare; /* it stands for a symbol: see bare_functions.h */
	bool is_go;   /* it comes from Go's table */
};

/* An array, by address. The file must be of a known processor. */
struct unwind_entry *unwind_entries_read(const struct elf_file *file);
/* The same without starts_like_a_function, and for any processor. */
struct unwind_entry *unwind_ranges_read(const struct elf_file *file);
/* Makes the array `pads` the places where an exception in the entry's range may land. */
void unwind_list_landing_pads(const struct elf_file *file, const struct unwind_entry *entry,
			      uint64_t **pads);
