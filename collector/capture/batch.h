/* Runs the commands of one `onset record`: how often, how many at once, and for how long. */
#pragma once

#include "collector/capture/capture.h"

struct batch_command {
	const char *path;
	char **arguments;
	const char *label; /* for messages */
};

struct batch_progress {
	uint64_t finished, failed, total;
	struct preparation_progress preparing;
};

struct batch_options {
	struct batch_command *commands; /* an array */
	uint64_t repeats;
	uint32_t jobs;
	uint64_t timeout_ns; /* for each run; 0 for none */
	bool waits_for_all;
	/* Called after every step, so it must be cheap. */
	void (*on_progress)(void *context, const struct batch_progress *progress);
	void *context;
};

struct batch_result {
	uint64_t finished, failed, timed_out;
	int last_status; /* as from waitpid */
	size_t first_failed_command;
	int stop_signal; /* that kept further runs from starting */
};

/* Returns as launcher_start does. It waits for the commands that it started, whatever happens. */
int batch_run(struct capture *capture, const struct batch_options *options,
	      struct batch_result *result, struct error *error);
