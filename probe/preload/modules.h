/* Arms each module as the loader brings it in, before its constructors run. */
#pragma once

#include "probe/preload/inquiry.h"

#include <elf.h>

struct program_facts {
	const char *exe_path; /* opens the executable */
	const char *name;     /* what it was started as */
	const Elf64_Phdr *segments;
	size_t segment_count;
};

/* Arms what is loaded now and watches for more. */
void modules_start(const struct program_facts *program);
/* Where no calls are recorded: arms only an executable with its own calls, to follow those. */
void modules_start_own_calls(const struct program_facts *program);

/* For modules that no loader lists. Returns whether the last has been armed for its own calls. */
bool modules_add_mapped(const struct module_facts *facts, size_t count);
/* The same for a library, whose `mapped_at` is its last segment. */
void modules_add_library(const struct module_facts *facts);
/* Before the program unmaps this range, which is all that shows the unloading of such a library. */
void modules_drop_libraries(uint64_t start, uint64_t size);

/* Calls `visit` for each armed module with code in [start, end). Any thread may, at any time. */
void modules_visit(uint64_t start, uint64_t end,
		   void (*visit)(struct site_table *table, const void *context),
		   const void *context);

/* After EVENT_RESET: makes each function's next call a first one, or records that it cannot. */
void modules_reset(void);

/* Notes code that the program has replaced behind the probe's back, if it had the means. */
void modules_check_code(void);

/* The program is about to bind something to the C library, past the probe's wrappers. */
void modules_expect_direct_binding(void);
