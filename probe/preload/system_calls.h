/* The system calls that concern the probe, whether a wrapper or a guard has seen them coming. */
#pragma once

#include "probe/core/restrictions.h"

#include <stdbool.h>

/* Just before the call, with SYSTEM_CALL_ARGUMENTS arguments. It may be told of one call twice. */
void system_call_expect(long number, const long *arguments);

/* Whether a setns with this type may enter a time namespace, while events are being recorded. */
bool system_call_may_move_clock(int namespace_type);
