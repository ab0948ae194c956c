/* The armed copy that is being checked, and the checks of its two sides. */
#pragma once

#include "collector/prepared/prepared.h"
#include "tests/tools/check-stubs/listing.h"

#include <elf.h>

enum {
	JUMP_SIZE = 5,
	RED_ZONE = 128,
};

/* A site, and what the module's own code says of it. */
struct checked_site {
	const struct armed_site *record;
	const struct prepared_function *function; /* NULL for a guard */
	struct listed *displaced; /* an array, or NULL if the site itself is at fault */
	long red_zone;		  /* the bytes below rsp that are in use */
	bool is_go;
};

struct checked_copy {
	const char *path;
	const uint8_t *file; /* the module's own bytes */
	const struct armed_layout *layout;
	const uint8_t *stubs;
	struct checked_site *sites; /* an array: the functions', and then the guards' */
	uint64_t instruction_count, branch_count, finding_count;
};

extern struct checked_copy copy;

/* Prints a finding, with the site's address and the module's bytes there. Returns false. */
__attribute__((format(printf, 2, 3))) bool report(const struct checked_site *site,
						  const char *format, ...);

/* The one that is loaded at this address, or NULL. */
const Elf64_Phdr *segment_of(uint64_t address);
/* The file offset of an address in the module's code. */
uint64_t offset_of(uint64_t address);
/* The one of each kind that is at this address, or NULL. */
const struct checked_site *function_site_at(uint64_t address);
const struct checked_site *guard_at(uint64_t address);
/* Whether its stub says that the function only exits, and so it lies before no system call. */
bool is_before_exit(const struct armed_site *site);
/* Whether the next instruction is not the one that follows it. */
bool never_goes_on(const struct listed *instruction);

/* Reads all of the module's code. Fills in the sites. */
void check_sites(void);
/* As the probe maps them, this far from where they were written for. */
void check_stubs(int64_t distance);
