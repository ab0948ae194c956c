/*
 * Finds the modules of a process that the probe was injected into. No loader's list can be followed
 * there, but a loader maps each library's last segment, with its data, over its reservation.
 */
#pragma once

#include "probe/preload/auxiliary_vector.h"
#include "shm/services.h"

/* Arms what the kernel has mapped. Modules with libonset.a are given `services`. */
void mapped_modules_start(const struct auxiliary_values *kernel, struct services_slot services);

/* Whether an mmap with these arguments may complete a library. */
bool mapped_modules_may_load(const long *arguments);
/* After such an mmap has succeeded. */
void mapped_modules_see(uint64_t address, int fd, uint64_t offset);
