/* How much of a module's code a trace can see, and which of its functions it cannot. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum coverage_flag {
	/* Not so before format 3, with compiled probes, or for a module that was refused. */
	COVERAGE_IS_MEASURED = 1 << 0,
	COVERAGE_IS_STRIPPED = 1 << 1, /* only the functions that it exports have names */
	/* Releases before those skipped what has no unwind entry, or starts across a cache line. */
	COVERAGE_OF_COUNTED_STUBS = 1 << 2,
	COVERAGE_IS_GO = 1 << 3, /* most of its functions are */
};

struct coverage {
	uint32_t flags;		/* enum coverage_flag */
	uint64_t code_bytes;	/* without padding and the linker's stubs */
	uint64_t covered_bytes; /* in armed functions, and in cold parts */
	/* A name_set, to keep traces small. A trace that has a call to one supplies the name. */
	uint32_t *skipped_names;
};

/* A module and its figures, for a message. */
struct covered_module {
	const char *path;
	uint64_t code_bytes, covered_bytes;
};

/* Adds what another recording of the same code knows, and frees that. */
void coverage_unite(struct coverage *coverage, struct coverage more);

/* Whether some of its functions are armed, but too few to tell what ran. */
bool coverage_is_low(const struct coverage *coverage);
