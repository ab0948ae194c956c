/* Sends a process through the bootstrap: see shm/bootstrap.h. */
#pragma once

#include <stdbool.h>

/*
 * The process is this one's tracee, stopped at its exec. Only the last step changes where it goes,
 * so it is unharmed wherever this fails or is cut short.
 */
bool diversion_make(int pid, const char *probe_path);
