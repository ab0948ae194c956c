/*
 * Puts a site's own bytes back while the program runs. That makes its page writable for a moment,
 * so it is done only where the program cannot be changing the same page, or have a filter that
 * kills for it. Otherwise the function keeps going through its stub, which costs only time.
 */
#pragma once

#include "probe/preload/site_table.h"

/* Leaves the tally as TALLY_RESTORED or TALLY_PARKED, unless it has been reset. */
void restoring_hot_function(struct site_table *table, uint32_t index);
/* For a site that may fault. Returns whether it has its own bytes now. */
bool restoring_before_first_call(struct site_table *table, uint32_t index);

/* When one of the three below returns, no restore that it forbids is under way. */

/* Keeps hot functions in their stubs, where a reset can reach them. */
void restoring_hold_back(void);
/* The program can make system calls that the probe does not see. */
void restoring_stop(void);
void restoring_keep_out(struct site_table *table, uint64_t start, uint64_t end);

bool restoring_has_stopped(void);
