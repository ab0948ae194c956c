/* The CPU time of another process alone. Unlike /proc, its clocks count in nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpu_time {
	uint64_t user_ns, system_ns;
};

/* It works until the process is reaped. */
bool cpu_time_read(int pid, struct cpu_time *time);
