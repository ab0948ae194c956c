/* What a report on page faults or stacks needs to know of a module. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct description {
	/* Asks that a function without a symbol be added too, as MODULE+0xADDRESS. */
	bool names_all_functions;
	bool is_program, is_movable, has_packed_relocations;
	uint64_t relative_relocations; /* that are not packed */
	/* Called for every loaded section, and for each symbol that holds one of the addresses. */
	void (*add)(void *context, bool is_section, const char *name, uint64_t address,
		    uint64_t size, bool is_code);
	void *context;
};

/* `addresses` is a sorted array. `path` is where to look for a debug file. Returns 0 or -errno. */
typedef int describe_function(int fd, const char *path, const uint64_t *addresses,
			      struct description *description);

__attribute__((visibility("default"))) describe_function describe_module;
