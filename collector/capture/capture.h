/* One recording: starts commands with the probe, and turns their processes' rings into a trace. */
#pragma once

#include "collector/capture/harvest.h"
#include "collector/capture/launcher.h"

struct capture_options {
	bool records_calls;
	bool avoids_io_uring;
	const char **module_patterns; /* an array, or NULL */
	uint64_t weight;
};

struct capture;

/* It borrows its arguments. */
int capture_open(struct capture **capture, const struct capture_options *options,
		 const struct launcher *launcher, struct output_file *output, struct error *error);
void capture_free(struct capture *capture);

/* Starts the next run. The result is as for launcher_start. */
int capture_launch(struct capture *capture, const char *path, char *const *arguments, int *pid,
		   struct error *error);

/*
 * Waits at most `timeout_ns` for something to happen, and deals with it. It adds the commands that
 * have ended to the array `ends`. After an error it can only be freed.
 */
int capture_step(struct capture *capture, uint64_t timeout_ns, struct run_end **ends,
		 struct error *error);

/* Writes what still runs as running, and ends the trace. Reports any earlier failure to write. */
int capture_finish(struct capture *capture, struct error *error);

struct event_loop *capture_loop(const struct capture *capture);
const struct module_catalog *capture_catalog(const struct capture *capture);
const struct capture_counts *capture_counts(const struct capture *capture);
/* How many of the run's known processes have not been written yet. */
uint32_t capture_live_processes(const struct capture *capture, uint32_t run);
void capture_signal_run(struct capture *capture, uint32_t run, int signal);
