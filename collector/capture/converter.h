/* Writes finished images to the trace, and the images of programs that the probe never entered. */
#pragma once

#include "collector/capture/process.h"

/* For the line that `record` ends with. */
struct capture_counts {
	uint64_t processes, calls;
	uint64_t lost_events, lost_images;
	uint64_t unprobed_images, untraced_modules, noted_images, running_processes;
	uint64_t waited_ns;
};

struct family {
	uint32_t key; /* the serial of its exec'd image */
	text_id exe, arguments;
};

struct converter {
	struct native_writer *writer;
	uint64_t key_seed;
	bool records_calls;
	uint64_t *run_starts;	 /* an array */
	struct family *families; /* a map */
	uint32_t *called_in; /* for each function, the number of the last image that called it */
	uint32_t image_count;
	struct capture_counts counts;
};

/* Lets forks inherit the image's exe and argv, even after it has been written. */
void converter_learn_family(struct converter *converter, const struct image *image);

/* Writes the process's oldest image. `successor` is its next one, or NULL if it has no more. */
void converter_write_image(struct converter *converter, struct process *process,
			   struct image *image, const struct image *successor);
/* After its last image: writes what it went on to run without the probe. */
void converter_finish_process(struct converter *converter, struct process *process);

void converter_free(struct converter *converter);
