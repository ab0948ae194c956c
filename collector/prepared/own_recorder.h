/* Finds a libonset.a that would not use an injected probe, and so give its image a second ring. */
#pragma once

#include <stdbool.h>

/* True for that of earlier releases, and with compiled probes. It reads the module's constants. */
bool has_own_recorder(int module_fd);
