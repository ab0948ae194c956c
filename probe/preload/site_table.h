/* An armed module's sites and tallies, as they are mapped. */
#pragma once

#include "probe/preload/arch.h"

#include <sys/mman.h>

/* It is the start of the module's struct armed_link, so a stub can find it. */
struct site_table {
	void (*handler)(void), (*system_call_handler)(void);
	void (*go_handler)(void), (*go_system_call_handler)(void);
	const struct armed_site *sites;
	uint64_t bias;
	uint64_t mapped_size; /* from here to the end of the stubs */
	uint32_t function_count, guard_count;
	uint32_t first_function;
	uint8_t extra_protection; /* of its code and its stubs: see arch_expect_module */
	bool is_in_place, is_for_system_calls, has_own_calls;
	/* Around all the code that the program has protected or mapped anew. The probe keeps out.
	 */
	_Atomic uint64_t managed_start, managed_end;
	/* Go's init that is under way. Relaxed: other threads only see that it is not theirs. */
	struct {
		_Atomic uint32_t thread;
		uint32_t token, depth;
	} init;
};

_Static_assert(sizeof(struct site_table) <= sizeof(struct armed_link), "the tallies follow");

static inline struct armed_tally *table_tally(struct site_table *table, uint32_t index)
{
	return &((struct armed_link *)table)->tallies[index];
}

static inline int table_protection(const struct site_table *table)
{
	return PROT_READ | PROT_EXEC | table->extra_protection;
}

static inline uint64_t site_address(const struct site_table *table, const struct armed_site *site)
{
	return table->bias + site->address;
}

static inline code_bytes site_jump(const struct site_table *table, const struct armed_site *site)
{
	return arch_jump(site_address(table, site),
			 (uint64_t)table->sites + site->stub + site->landing);
}

/* Anything but the jump, such as a breakpoint or the program's own patch, is left as it is. */
static inline struct code_patch site_restoration(const struct site_table *table,
						 const struct armed_site *site)
{
	return (struct code_patch){ site_address(table, site), site_jump(table, site),
				    arch_read_code(site->original), table->extra_protection };
}
