/*
 * Chooses where the jumps go. Nothing in the module may be seen to lead into the bytes that one
 * covers. That is a search and no proof: it cannot see an address that is computed at run time, or
 * code that another module reads or enters in the middle.
 */
#pragma once

#include "collector/binary/arch.h"
#include "collector/prepared/prepared.h"

/*
 * Returns an array, by address, and marks it in the map. It adds ARMED_HAS_UNGUARDED_CALLS and
 * ARMED_EXECS_INLINE to the flags where they hold. Call it before site_choose.
 */
struct site *sites_for_guards(struct code_map *map, uint32_t *flags);

/* Whether the call's function, or else the code before it, puts this number in a register. */
bool site_may_have_number(const struct code_map *map, const struct system_call *call,
			  uint32_t number);

struct site_search {
	const struct code_map *map;
	const struct site *guards; /* what sites_for_guards gave */
	bool has_line_table;
};

/* `limit` is the end of the code around the function. */
enum skip_reason site_choose(const struct site_search *search, struct address_range function,
			     uint64_t limit, struct site *site);

/* The guard whose site starts at this address, or NULL. */
const struct site *site_find_guard(const struct site *guards, uint64_t address);

/* Whether a jump can lie at the site's address, within the function. It fills in the size. */
bool site_fits(const struct code_map *map, struct address_range function, struct site *site);
