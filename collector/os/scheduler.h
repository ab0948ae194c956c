#pragma once

/*
 * Lets this process take a processor as soon as it wakes, where the kernel allows (Linux 6.12). Its
 * share of time stays the same, and its children are not affected.
 */
void scheduler_favour_wake_ups(void);
