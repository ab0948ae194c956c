/* Samples of where threads run, one for each CPU_PERIOD_NS on a processor. */
#pragma once

#include "formats/model/stacks.h"
#include "formats/model/stream_writer.h"

extern const struct event_kind cpu_events;

/* A part of the format: another period would be another kind. */
#define CPU_PERIOD_NS UINT64_C(250000)

/* The code of the note that counts the samples that the kernel dropped. */
#define SAMPLES_LOST_CODE "samples_lost"

struct cpu_sample {
	uint64_t clock_ns; /* see image_details.base_ns */
	uint32_t thread;
	/* Only privileged users get such samples. For others, kernel time is a gap between two. */
	bool is_in_kernel;
	/* Unless it is 0, this is no sample: for so long afterwards, any thread may lack some. */
	uint64_t loss_ns;
	/* Of user code. A long run keeps only some stacks, and the other samples have none. */
	struct trace_stack stack;
};

void cpu_put(struct stream_writer *writer, const struct cpu_sample *sample);

struct cpu_reader {
	struct block_cursor cursor;
	struct cpu_sample sample;
	struct trace_frame frames[STACK_MAX_FRAMES];
};

/* Moves `reader->sample` to the next one. False at the end, or if `cursor.bytes.failed`. */
bool cpu_next(struct cpu_reader *reader);
/* Loops over the samples in some blocks, which are `reader.sample`. */
#define cpu_each(reader, blocks, count)                                                            \
	for (struct cpu_reader reader = { .cursor = blocks_read(blocks, count) };                  \
	     cpu_next(&(reader));)
