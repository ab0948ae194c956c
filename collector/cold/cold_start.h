/* Makes the runs of one command cold, and judges how far that worked. */
#pragma once

#include "collector/cold/page_cache.h"
#include "collector/cold/program_files.h"

#include <stddef.h>

enum coldness {
	RUN_WARM, /* none of its programs was evicted */
	RUN_PARTLY_COLD,
	/* Every program was evicted, and most of the bytes of all the files. The C library, and a
	 * shell that only starts other programs, do not count. */
	RUN_COLD,
	COLDNESS_COUNT,
};

/* An entry of a set of paths. */
struct known_path {
	char *key;
};

struct warm_file {
	char *path;
	enum warmth warmth;
};

/* Of any number of runs. */
struct cold_tally {
	uint64_t runs[COLDNESS_COUNT];
	struct warm_file *warm_files;	 /* an array, with each file once */
	struct known_path *warm_paths;	 /* a set of their paths */
	uint64_t prepared_runs;		 /* warmed by the preparation of a binary */
	bool has_armed_copies;		 /* armed copies ran in place of some of the files */
	bool lacks_data;		 /* as in struct cold_start */
	enum unprobed_reason blind_spot; /* of an unprobed program that may have started others */
};

/* Where calls are recorded, the armed copies are what runs, so they must be cold too. */
struct cold_arming {
	bool is_on;
	const char **module_patterns; /* an array, or NULL for every module */
	bool shows_system_calls;      /* the C library and the loader have copies for that */
};

/* The enum copy_content of the copy that such a recording uses for this file, or 0. */
uint32_t cold_arming_contents(const struct cold_arming *arming, const struct program_file *file);

struct cold_start {
	struct program_files files;
	enum warmth *warmth;		  /* an array: of each file, at the last eviction */
	struct known_path *used_programs; /* a set: by the current run, and not looked into yet */
	struct known_path *opened_paths;  /* the same */
	uint64_t evicted_ns;		  /* by the clock that dates files */
	struct cold_arming arming;
	bool has_evicted_copies;
	bool sees_all_files; /* also those that an unprobed program starts */
	bool lacks_data;     /* nothing has shown which data files it uses */
};

/* Just before a run. It prepares the armed copies that are missing, which can take seconds. */
void cold_start_evict(struct cold_start *cold);
/* During a run: hears of a file that it uses. This is a file_handler for a struct cold_start. */
void cold_start_learn(void *cold, const char *path, bool is_program);
/* The same for a path that it opens. */
void cold_start_learn_data(void *cold, const char *path);
/* After a run: adds its programs, their libraries and its data, for the next eviction. */
void cold_start_settle(struct cold_start *cold);

/* The verdict on the run since the last eviction, by what has been settled so far. */
enum coldness cold_start_judge(const struct cold_start *cold);
void cold_start_free(struct cold_start *cold);

void cold_tally_add(struct cold_tally *tally, const struct cold_start *cold, enum coldness verdict);
void cold_tally_free(struct cold_tally *tally);
