/* The probe's start where it is injected: see shm/bootstrap.h. Nothing of the program has run. */
#pragma once

#include <stdint.h>

/*
 * Called by probe/ARCH/injected_start.S, with the probe's file mapped at `base`, and still open.
 * `stack` is the program's, as the kernel has made it. `bootstrap` is the address of that.
 */
void injected_load(uint64_t base, long fd, uint64_t *stack, uint64_t bootstrap, const char *path);

/* Once the probe has its data. */
void injected_start(char **arguments, char **environment, const char *probe_path);
