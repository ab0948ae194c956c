/* The system calls that concern the probe, whether a wrapper or a guard has seen them coming. */
#pragma once

#include "probe/core/restrictions.h"

/* Just before the call, with SYSTEM_CALL_ARGUMENTS arguments. It may be told of one call twice. */
void system_call_expect(long number, const long *arguments);
