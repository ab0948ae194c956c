/*
 * Finds threads' changes of state without perf events. Each look gives a thread's present state,
 * and the scheduler's counters place the change between this look and the last. Waits that fall
 * between two looks are missed, in proportion to the running that is missed the same way.
 */
#pragma once

#include "collector/waits/thread_watch.h"

/* `pids` is an array of the live processes. */
void thread_watch_poll(struct thread_watch *watch, const int *pids);
