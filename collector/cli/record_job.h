/* Makes a recording for `record` and `explain`, with its progress and its warnings. */
#pragma once

#include "collector/cli/progress.h"
#include "collector/prefetch/list_file.h"
#include "collector/record/recording.h"

struct record_job {
	struct recording recording;
	const char *path;
	const char *commands_path; /* in place of a command, or NULL */
	const char *evicted_path;  /* a prefetch list with the files for --cold, or NULL */
	bool appends;
	bool is_quiet;
	bool is_summarised_later; /* the caller says what the trace has and lacks */
	char *written_path;	  /* where the trace has ended up, or NULL without one */
	/* Its own. */
	struct launcher launcher;
	struct list_contents evicted;
	bool has_hinted;
	struct progress_line progress;
};

/* One run into the default trace. `events` is of enum run_flag. */
struct record_job record_job_new(uint32_t events);
/* The result is as for launcher_start. */
int record_job_run(struct record_job *job, char **command, struct error *error);
void record_job_free(struct record_job *job);
