/* Tells the collector the CPU time and peak memory of this process, and of those that it reaps. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>

/* After an exec. The kernel starts a program's peak memory at that of the image before it. */
void resources_note_inherited(void);
/* At the exit. */
void resources_record_own(void);
void resources_record_before_exec(bool will_be_probed);
void resources_record_child(int32_t child, const struct rusage *usage, bool was_killed);
