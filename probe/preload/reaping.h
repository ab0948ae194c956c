/*
 * What a wait has shown. Before Linux 6.15 a reaped process's status is known only to itself and
 * its parent. A wait also reveals children that never reached the collector.
 */
#pragma once

#include <signal.h>
#include <sys/resource.h>

/* After a wait4 that has returned a child. `usage` may be NULL. */
void reaping_record(int child, int status, int options, const struct rusage *usage);
/* After a waitid that has succeeded. `info` may be NULL. */
void reaping_record_info(const siginfo_t *info, int options);
