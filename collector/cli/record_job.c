#include "collector/cli/record_job.h"

#include "collector/cli/command.h"
#include "collector/cli/record_summary.h"
#include "collector/cli/start_up_messages.h"
#include "formats/base/clock.h"
#include "formats/base/paths.h"

/* A text that takes longer may be stuck in the command's buffer. */
#define BUFFERING_HINT_DELAY (5 * SECOND)

struct record_job record_job_new(uint32_t events)
{
	return (struct record_job){ .recording = { .options = { .events = events,
								.limits = { NO_LIMIT, NO_LIMIT },
								.weight = 1 },
						   .batch = { .repeats = 1, .jobs = 1 } },
				    .path = DEFAULT_TRACE };
}

static void on_progress(void *context, const struct batch_progress *progress)
{
	struct record_job *job = context;

	if (progress->waiting_since_ns != NEVER && !job->has_hinted && !job->is_quiet &&
	    monotonic_ns() > progress->waiting_since_ns + BUFFERING_HINT_DELAY) {
		progress_erase(&job->progress);
		record_hint_at_buffering(&job->recording.batch.limits.goal);
		job->has_hinted = true;
	}
	progress_update(&job->progress, progress);
}

/* Says so if the trace has not stayed in its place. Returns the name that it has now. */
static const char *locate(const struct output_file *output)
{
	const bool has_own_name = !output->is_shared || path_leads_to(output->path, output->fd);
	const char *path = output->final_path;

	if (output->fate == OUTPUT_WRITTEN_AGAIN)
		warn_user("%s was deleted or replaced during the recording, which is now in %s",
			  output->path, has_own_name ? "a new file of that name" : path);
	else if (output->fate == OUTPUT_RENAMED && !has_own_name)
		warn_user("%s was renamed during the recording, which is now in %s", output->path,
			  path);
	/* As when a symbolic link has gone. A merge may also have replaced the file just now. */
	else if (!has_own_name && path_leads_to(path, output->fd))
		warn_user("%s no longer leads to the recording, which is in %s", output->path,
			  path);
	else
		return output->path;
	return has_own_name ? output->path : path;
}

static int record_into(struct record_job *job, const struct launcher *launcher,
		       struct output_file *output, struct error *error)
{
	struct recording *recording = &job->recording;
	const struct capture_counts *counts;
	const char *path;
	int result;

	progress_init(&job->progress, !job->is_quiet);
	recording->batch.on_progress = on_progress;
	recording->batch.context = job;
	result = recording_run(recording, launcher, output, error);
	progress_erase(&job->progress);
	if (!recording->capture)
		return result;
	counts = capture_counts(recording->capture);
	record_warn_of_runs(&recording->batch, &recording->result);
	record_warn_of_goal(&recording->batch, &recording->result, counts);
	warn_of_warmth(&recording->result.cold, NULL, job->is_quiet);
	if (result && output->old_path)
		tell("what was in %s before is kept as %s", job->path, output->old_path);
	if (result || !recording->result.finished)
		return result;
	path = locate(output);
	job->written_path = memory_copy(path, strlen(path));
	if (job->is_summarised_later)
		return 0;
	record_warn(recording->capture, path);
	if (!job->is_quiet)
		record_summarise(counts, recording->options.events,
				 recording->result.preparation_ns, path);
	return 0;
}

static int read_evicted(struct record_job *job, struct error *error)
{
	int result;

	if (!job->evicted_path)
		return 0;
	result = list_file_read(&job->evicted, job->evicted_path, error);
	job->recording.batch.evicted = &job->evicted.use;
	if (job->evicted.stale)
		warn_user(
			"%s has stale entries, whose files stay warm; see `onset prefetch --check`",
			job->evicted_path);
	return result;
}

int record_job_run(struct record_job *job, char **command, struct error *error)
{
	struct batch_options *batch = &job->recording.batch;
	struct output_file output;
	int result;

	launcher_init(&job->launcher);
	/* The command comes first, so that a typing mistake leaves the last trace where it is. */
	result = job->commands_path ? batch_commands_read(&batch->commands, job->commands_path,
							  batch->repeats, error)
				    : batch_commands_find(&batch->commands, command, error);
	return result ?: read_evicted(job, error) ?: recording_open_output(&output, job->path, job->appends, error) ?:
		 output_close(&output, record_into(job, &job->launcher, &output, error), error);
}

void record_job_free(struct record_job *job)
{
	recording_free(&job->recording);
	list_contents_free(&job->evicted);
	free(job->written_path);
	array_each(pattern, job->recording.options.module_patterns)
		free((char *)*pattern);
	arrfree(job->recording.options.module_patterns);
}
