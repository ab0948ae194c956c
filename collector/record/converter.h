/* Writes complete images to the trace: names them, and makes their times those of their run. */
#pragma once

#include "collector/analysis/sampling.h"
#include "collector/record/process_table.h"
#include "collector/record/reservoir.h"

/* For the line that `record` ends with. */
struct capture_counts {
	uint64_t processes, calls;
	uint64_t lost_events, lost_images;
	uint64_t unprobed_processes, untraced_modules, noted_traces, running_processes;
	uint64_t waited_ns;
	uint64_t faults, lost_fault_records;
	uint64_t region_images;
	uint64_t kept_traces, unsampled_traces, cut_processes;
};

/* What an exec'd image's forks inherit. */
struct exec_names {
	uint32_t key; /* the serial of that image's ring */
	text_id exe, arguments;
};

/* A process, trace or module that a count has already, so that its next image adds nothing. */
struct counted {
	struct counted_key {
		const uint64_t *count;
		uint64_t subject;
	} key;
};

/* Hears of each file that a run has used: a program or script, or else a library. */
typedef void file_handler(void *context, const char *path, bool is_program);

struct converter {
	struct native_writer *writer;
	uint64_t key_seed;
	bool records_calls, samples_faults;
	uint32_t events;	  /* enum run_flag: what was asked for */
	const char *perf_warning; /* why there are no perf events, though those need them */
	uint64_t max_length;
	struct reservoir reservoir; /* unused if its size is NO_LIMIT */
	file_handler *on_file;	    /* or NULL */
	void *context;
	struct exec_names *names; /* a map */
	uint32_t *called_in; /* for each function, the number of the last image that called it */
	uint32_t image_count;
	struct capture_counts counts;
	struct counted *counted; /* a set */
};

/* Lets forks inherit the image's exe and argv, even after it has been written. */
void converter_learn_program(struct converter *converter, const struct image *image);
/* Writes an image that the process table has handed over. */
void converter_write_image(struct converter *converter, struct image *image,
			   const struct run_window *window);
void converter_free(struct converter *converter);
