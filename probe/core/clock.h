/* The probe's clock. It shows the collector's time, whatever time namespace the process is in. */
#pragma once

#include "shm/clock_frame.h"
#include "shm/os/sys.h"

#include <link.h>

/* Only clock.c changes this one. A fork's child inherits it. */
extern __attribute__((visibility("hidden"))) struct probe_clock {
	clock_reader *read; /* or NULL for the system call */
	uint64_t shift_ns;  /* added modulo 2^64 */
	uint64_t origin_ns; /* for which the shift is known to be right, or 0 */
} probe_clock;

/* Never the C library's clock_gettime, which a fake clock may replace. `vdso` may be NULL. */
void probe_clock_start(const ElfW(Ehdr) * vdso);
/* From now on, the clock is read by the system call. */
void probe_clock_avoid_vdso(void);

/* With NULL it makes the system call. */
static inline uint64_t probe_clock_read_with(clock_reader *read)
{
	struct timespec time = { 0 };

	if (read)
		read(CLOCK_MONOTONIC, &time);
	else
		SYS(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec + probe_clock.shift_ns;
}

static inline uint64_t probe_clock_read(void)
{
	return probe_clock_read_with(probe_clock.read);
}

/*
 * For a new image: sets the shift, and corrects `time_ns`, which was read earlier. False if the
 * clock is not the collector's and /proc does not say how. It is then left unshifted.
 */
bool probe_clock_align(const struct clock_frame *collector, uint64_t *time_ns);

/* These two go around a call that may enter a time namespace. */
uint64_t probe_clock_before_move(void);
void probe_clock_after_move(uint64_t earlier_origin_ns);
