/* "dash" and "sleep" say little in a chain of scripts, so a wait is traced to its script. */
#pragma once

#include "collector/analysis/run_threads.h"

/*
 * The base name of the script that the image interprets. For the program sleep, that of the nearest
 * script that led to it. It points into the set's texts. NULL if there is none.
 */
const char *script_behind(const struct trace_set *set, const struct run_process *process,
			  const struct trace_image *image);
