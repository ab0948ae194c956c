/* What happens when a stub calls the handler: a first call, the end of a lap, or a guarded call. */
#pragma once

#include "probe/preload/site_table.h"

/*
 * Called by arch_stub_handler, with the stub's ticket and the saved registers. Returns whether the
 * stub should go back to its site, which is now restored.
 */
bool entry_handle(struct site_table *table, uint32_t ticket, const void *registers);

/* Once after EVENT_RESET, and then the other for each module. */
void entry_begin_reset(void);
void entry_reset(struct site_table *table);
