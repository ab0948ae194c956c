/* Fills the cpu and waits streams: names what was seen of threads, and files it with its image. */
#pragma once

#include "collector/perf/stack_walk.h"
#include "collector/waits/thread_watch.h"

struct image;
struct kernel_intake;

struct time_intake {
	bool wants_waits, wants_cpu, wants_system_calls;
	bool is_cold;
	struct thread_watch threads;
	uint64_t next_look_ns;
	uint64_t run_samples;		       /* since the latest run began */
	uint64_t noted_samples, noted_records; /* of those that were lost */
	/* When the collector last came back from waiting, and its latest long absence from that. */
	uint64_t woke_ns;
	struct absence {
		uint64_t left_ns, back_ns;
	} absence;
};

void time_intake_open(struct kernel_intake *intake, uint32_t events, bool is_cold);
/* Call it once the process table has been told of the item. */
void time_intake_take(struct kernel_intake *intake, const struct perf_item *item);
/* Puts the losses since the last call into the image's notes. */
void time_intake_note_losses(struct kernel_intake *intake, struct image *image);
/* Call it after each wait of the event loop, which began at `waited_since_ns`. */
void time_intake_woke(struct time_intake *time, uint64_t waited_since_ns);
/*
 * A process that ended while the collector was busy, as with reading a large module's rules, was
 * noticed late. That is not its time, so this moves its end to when it was last known to live.
 */
void time_intake_correct_end(const struct time_intake *time, struct image *image);
/* Looks at the threads, if that is due. Returns when it will be again, or NEVER. */
uint64_t time_intake_look(struct kernel_intake *intake);
/* `copy` may be NULL. The frames lie in `walk`. */
struct trace_stack time_intake_walk_stack(struct kernel_intake *intake, const struct image *image,
					  const struct stack_copy *copy, struct stack_walk *walk);
