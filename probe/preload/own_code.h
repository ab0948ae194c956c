/* What the program does to its own code. Each of these comes before the system call in question. */
#pragma once

#include "probe/preload/site_table.h"

/* For mprotect and pkey_mprotect. Code that becomes writable gets its own bytes back. */
void own_code_expect_protection(long number, const long *arguments);

/* Something else is mapped over this range. It may be a copy, with the jumps or without them. */
void own_code_expect_replacement(uint64_t start, uint64_t size);

/* The private pages in this range are dropped. */
void own_code_expect_discard(uint64_t start, uint64_t size);

/* Notes a replacement that was not expected, if it took a huge page's worth, or all the code. */
void own_code_check(struct site_table *table);
