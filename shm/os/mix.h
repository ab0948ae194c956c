/* One step of the probe's hashes, which have no library to call. */
#pragma once

#include <stdint.h>

static inline uint64_t mix(uint64_t hash, uint64_t word)
{
	const unsigned __int128 product =
		(unsigned __int128)(hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}
