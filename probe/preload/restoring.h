/*
 * Puts a site's own bytes back while the program runs. That makes its page writable for a moment,
 * so it is done only where the program cannot be changing the same page, or have a filter that
 * kills for it. Otherwise the function keeps going through its stub, which costs only time.
 */
#pragma once

#include "probe/preload/site_table.h"

/* Whether restoring_run may be called. */
bool restoring_is_possible(void);
/* Runs the task under the code lock, on a stack of the probe's own. */
bool restoring_run(struct site_table *table, uint32_t index, site_task *task);
/* These two are only for such a task. They return whether calls no longer reach the tally. */
bool restoring_faulting_site(struct site_table *table, uint32_t index);
bool restoring_hot_site(struct site_table *table, uint32_t index);

/* When one of the three below returns, no restore that it forbids is under way. */

/* Keeps hot functions in their stubs, where a reset can reach them. */
void restoring_hold_back(void);
/* The program can make system calls that the probe does not see. */
void restoring_stop(void);
void restoring_keep_out(struct site_table *table, uint64_t start, uint64_t end);

bool restoring_is_held_back(void);
bool restoring_has_stopped(void);
