/* The CPU time and peak memory of one image alone, without its children or the images before it. */
#pragma once

#include <stdint.h>

/* These numbers are stored in trace files. */
enum certainty {
	USAGE_UNKNOWN,
	USAGE_EXACT,
	USAGE_AT_MOST, /* the kernel's figure may include another program's */
	CERTAINTY_COUNT,
};

struct image_usage {
	uint64_t user_us, system_us;
	uint32_t peak_kib;
	uint8_t cpu_certainty, peak_certainty; /* enum certainty */
};

/* Its name in a trace file, where it is stored as a kind of event. */
#define USAGE_KIND_NAME "usage"
/* Keeps every sum in nanoseconds within 64 bits. */
#define USAGE_TIME_LIMIT (UINT64_C(1) << 52)

static inline uint64_t usage_cpu_ns(const struct image_usage *usage)
{
	return (usage->user_us + usage->system_us) * 1000;
}

static inline uint64_t usage_peak_bytes(const struct image_usage *usage)
{
	return (uint64_t)usage->peak_kib << 10;
}
