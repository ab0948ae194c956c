/*
 * Makes start-ups enter each stretch of the order at its beginning.
 *
 * The kernel reads only forwards from a fault. A stretch that is entered in the middle costs a
 * read, and another whenever something further back is called: four or five in all, where one would
 * do. So each stretch of one short read begins with a lead: a small function that the same
 * scenarios call before anything in the stretch, and after the previous lead.
 */
#pragma once

#include "collector/order/groups.h"

/* Takes an array of needs, and returns another with the leads in their places. */
uint32_t *leads_place(const struct demand *demand, const struct groups *groups,
		      const uint32_t *row);
