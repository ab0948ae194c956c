/* Fills the cpu and waits streams: names what was seen of threads, and files it with its image. */
#pragma once

#include "collector/perf/stack_walk.h"
#include "collector/waits/thread_watch.h"

struct image;
struct kernel_intake;

struct time_intake {
	bool wants_waits, wants_cpu;
	bool is_cold;
	struct thread_watch threads;
	uint64_t next_look_ns;
	uint64_t run_samples;		       /* since the latest run began */
	uint64_t noted_samples, noted_records; /* of those that were lost */
};

void time_intake_open(struct kernel_intake *intake, uint32_t events, bool is_cold);
/* Call it once the process table has been told of the item. */
void time_intake_take(struct kernel_intake *intake, const struct perf_item *item);
/* Puts the losses since the last call into the image's notes. */
void time_intake_note_losses(struct kernel_intake *intake, struct image *image);
/* Looks at the threads, if that is due. Returns when it will be again, or NEVER. */
uint64_t time_intake_look(struct kernel_intake *intake);
