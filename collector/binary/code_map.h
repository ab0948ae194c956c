/* Which bytes of a module's code something else leads to. A jump must never cover such a byte. */
#pragma once

#include "collector/binary/go_table.h"
#include "collector/binary/unwind.h"

enum code_mark {
	/* Reached from within its own function, and so only after that was entered. */
	MARK_FROM_INSIDE = 1 << 0,
	MARK_FROM_OUTSIDE = 1 << 1,
	/* Its address is taken, or a word of data holds it, which may be chance. */
	MARK_POINTED_AT = 1 << 2,
	/* Code that may have data below the stack pointer jumps here from outside. */
	MARK_RED_ZONE = 1 << 3,
	/* The start of a piece of which some bytes are no instruction. */
	MARK_UNCLEAR = 1 << 4,
	MARK_GUARD_START = 1 << 5,
	MARK_GUARDED = 1 << 6, /* the further bytes of a guard's site, or others that must stay */
	MARK_NAMED = 1 << 7,

	MARKS_OF_BRANCHES = MARK_FROM_INSIDE | MARK_FROM_OUTSIDE,
};

/* A system call instruction in a piece that is all instructions. */
struct system_call {
	uint64_t address;
	uint64_t lead_in;	       /* the start of a few instructions that end there */
	struct address_range function; /* empty outside any */
};

typedef void code_progress(void *context, uint64_t done, uint64_t total);

struct code_map {
	const struct elf_file *file;
	struct address_range span;	  /* of all code */
	uint8_t *marks;			  /* one for each byte of the span */
	struct system_call *system_calls; /* an array, by address */
	const struct go_table *go;	  /* or NULL */
	code_progress *progress;
	void *context;
};

/* A function, or what lies between two. */
struct code_piece {
	struct address_range range;
	bool is_function;
};

/* `areas` is the array of code ranges, by address. `progress` may be NULL. */
void code_map_build(struct code_map *map, const struct elf_file *file, struct address_range *areas,
		    struct unwind_entry *entries, code_progress *progress, void *context);
void code_map_free(struct code_map *map);

/* Shows progress while it is being built. */
void code_map_report(const struct code_map *map, uint64_t reached);

/* Any thread may call this. Relaxed, since marks are read only once the threads are joined. */
static inline void code_map_mark(struct code_map *map, uint64_t address, enum code_mark mark)
{
	if (range_contains(map->span, address))
		__atomic_fetch_or(&map->marks[address - map->span.start], (uint8_t)mark,
				  __ATOMIC_RELAXED);
}

bool code_map_is_go(const struct code_map *map, uint64_t address);

/* All the marks on the bytes in [start, end). */
unsigned code_map_marks(const struct code_map *map, uint64_t start, uint64_t end);
