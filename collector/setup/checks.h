/* The doctor's checks, and what they share. */
#pragma once

#include "collector/launch/launcher.h"
#include "collector/link/scratch.h"
#include "collector/setup/doctor.h"

struct examination {
	struct launcher launcher;
	char *own_path;
};

typedef struct finding check_function(const struct examination *examination);

check_function check_libraries, check_cache, check_eviction; /* file_checks.c */
check_function check_shared_memory, check_io_uring, check_ptrace, check_perf_events,
	check_counters;				    /* kernel_checks.c */
check_function check_recording;			    /* recording_check.c */
check_function check_lld, check_gold, check_gnu_ld; /* linker_checks.c */

/* The format is for the detail. */
__attribute__((format(printf, 1, 2))) struct finding finding_works(const char *format, ...);

struct problem {
	enum health health;
	const char *loss, *fix;
};

__attribute__((format(printf, 2, 3))) struct finding finding_of(const struct problem *problem,
								const char *format, ...);

/*
 * Runs a program from PATH to its end. `said` gets the start of its output, on one line, or why it
 * failed without any. Returns whether it succeeded.
 */
bool examination_run(const struct examination *examination, const char *const *arguments,
		     struct error *said);
