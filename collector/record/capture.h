/* One recording: starts commands with the probe, and turns their processes' rings into a trace. */
#pragma once

#include "collector/launch/launcher.h"
#include "collector/record/harvest.h"

struct capture_options {
	uint32_t events; /* enum run_flag */
	struct trace_limits limits;
	bool avoids_io_uring;
	const char **module_patterns; /* an array, or NULL */
	uint64_t weight;
	bool is_cold;	      /* onset must not read the programs' files while they run */
	bool discards_output; /* and gives the commands no input */
	bool lists_modules;   /* even without TRACE_CALLS, for the sake of file_handler */
};

struct capture;

/* It borrows its arguments. */
int capture_open(struct capture **capture, const struct capture_options *options,
		 const struct launcher *launcher, struct output_file *output, struct error *error);
void capture_free(struct capture *capture);

/* Libraries are reported only while calls are recorded. */
void capture_report_files(struct capture *capture, file_handler *handler, void *context);
/* The same for each path that is opened. False if that is unknown, for want of -e syscalls. */
bool capture_report_opens(struct capture *capture, void (*handler)(void *context, const char *path),
			  void *context);
/*
 * Reports the files in the kernel's records so far. False without perf events: the libraries of
 * unprobed programs then go unreported.
 */
bool capture_report_all_files(struct capture *capture);

/* Starts the next run, adding the probe to `request`. The result is as for launcher_start. */
int capture_launch(struct capture *capture, struct launch_request request, int *pid,
		   struct error *error);

/* Makes the first mark of this name cut the run; NULL takes that back. Call it for any goal. */
void capture_seek_mark(struct capture *capture, uint32_t run, const char *mark);
/* Leaves what the run does after that time out of the trace. The earliest cut holds. */
void capture_cut(struct capture *capture, uint32_t run, uint64_t time_ns);
bool capture_is_cut(const struct capture *capture, uint32_t run);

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
/* What was asked for and cannot be had, or NULL. */
const char *capture_perf_warning(const struct capture *capture);
const char *capture_counter_warning(const struct capture *capture);
bool capture_discards_output(const struct capture *capture);
/* Adds to the run's enum run_flag. */
void capture_flag_run(struct capture *capture, uint32_t run, uint32_t flags);
/* How many of the run's known processes have not been written yet. */
uint32_t capture_live_processes(const struct capture *capture, uint32_t run);
/* The run of a live process that the recording knows. */
bool capture_find_run(struct capture *capture, int pid, uint32_t *run);
/* Tells the status of a descendant that onset has adopted and just waited for. */
void capture_orphan_reaped(struct capture *capture, int pid, int status);
/* The run of any process, if its environment has this recording's session. */
bool capture_read_run(const struct capture *capture, int pid, uint32_t *run);
/* Signals the run's known processes, or only those of them that /proc does not show. */
void capture_signal_run(struct capture *capture, uint32_t run, int signal, bool only_hidden);
/* See module_catalog_answer_ahead. Call it after the head start. */
void capture_answer_ahead(struct capture *capture);
