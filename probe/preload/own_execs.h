/* The execs of a module with its own calls. */
#pragma once

#include "probe/preload/own_calls.h"

/* It may give the call another environment. NULL if the call is not followed. */
struct scratch *own_exec_begin(const struct own_call *call);
void own_exec_fail(const struct own_call *call, struct scratch *scratch);
