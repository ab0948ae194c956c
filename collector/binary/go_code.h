/*
 * What arming must know of Go's code, apart from which instructions a site may displace. Go has no
 * red zone, and its stubs have handlers of their own: see shm/armed_copy.h.
 */
#pragma once

#include "collector/binary/go_table.h"
#include "collector/binary/sites.h"

struct go_code {
	const struct go_table *table;
	/* Each of these may be empty. */
	struct address_range hashed;	  /* by the self-check in FIPS mode, since Go 1.24 */
	struct address_range init_caller; /* the runtime's function that calls each init */
	bool keeps_hashed; /* that mode may be on without GODEBUG, which the probe looks at */
};

/* Adds Go's functions to the array of unwind entries, which stays in order. */
struct go_code go_code_read(const struct elf_file *file, const struct go_table *table,
			    struct unwind_entry **entries);

/* Gives the map the table, and marks the places that the runtime leads to. */
void go_code_mark(const struct go_code *go, struct code_map *map);

/* Why the function at this address is left alone, whatever its instructions; or SKIP_NONE. */
enum skip_reason go_code_judge(const struct go_code *go, uint64_t address, const char *name);

/*
 * Adds the two sites that time the inits to the array of guards, which stays in order, and fits all
 * those in Go's code to it. Returns enum armed_flag.
 */
uint32_t go_code_place_guards(const struct go_code *go, struct code_map *map, struct site **guards);

/* Appends a struct armed_inits to the array. */
void go_code_list_inits(const struct go_table *table, uint8_t **bytes);
