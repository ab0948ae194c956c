/* What `order` and `link` tell the user about an order, on standard error. */
#pragma once

#include "collector/order/order.h"
#include "collector/order/paging.h"

#define FUNCTION_SECTIONS_REMEDY                                                                   \
	"A linker moves only whole sections: compile with -ffunction-sections, and with GCC's "    \
	"-flto link with it too."

struct cost_comparison {
	struct paging_cost before, after, floor;
	struct read_ahead read_ahead;
};

/* How many of the called functions `path` has, and which it lacks: all of them, or a few. */
void summarise_matches(const struct trace_set *set, const struct subject *subject, const char *path,
		       bool lists_all);
void summarise_order(const struct order *order, const char *path, size_t trace_count);
/* `whose` is such as "a mean start-up". */
void summarise_costs(const struct cost_comparison *costs, const char *whose);

/* Says so, and returns false, if the program is too small to gain. */
bool summarise_worth(uint64_t code_size, struct read_ahead read_ahead);
/* Warns of what keeps the order from working. Returns whether there is any. */
bool summarise_obstacles(const struct trace_set *set, const struct subject *subject,
			 const struct order *order, bool has_map);
