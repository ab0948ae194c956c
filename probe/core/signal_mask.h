#pragma once

#include <stdint.h>

/* Of the calling thread. Returns the mask that it replaces. */
uint64_t signal_mask_set(uint64_t mask);
