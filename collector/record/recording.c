#include "collector/record/recording.h"

#include "formats/base/interruptions.h"
#include "formats/model/system_calls.h"
#include "formats/native/append.h"
#include "formats/native/chunk_walk.h"

#include <sys/stat.h>

int recording_open_output(struct output_file *output, const char *path, bool appends,
			  struct error *error)
{
	struct stat file;

	/*
	 * From here on a Ctrl-C would leave an empty trace, so it waits for recording_run. Not
	 * where there is nothing to undo, since a pipe or a lock can keep onset waiting for long.
	 */
	if (stat(path, &file) || (S_ISREG(file.st_mode) && !appends))
		interruptions_hold();
	return output_open(output, path,
			   appends		       ? OUTPUT_APPEND
			   : native_is_cut_short(path) ? OUTPUT_KEEP_CUT
						       : OUTPUT_KEEP_OLD,
			   error);
}

static int run_and_finish(struct recording *recording, struct error *error)
{
	struct error late_error;
	int result, finish_result;

	capture_report_files(recording->capture, recording->on_file, recording->context);
	result = batch_run(recording->capture, &recording->batch, &recording->result, error);
	if (!recording->result.finished)
		return result;
	finish_result = capture_finish(recording->capture, result ? &late_error : error);
	return result ?: finish_result;
}

int recording_run(struct recording *recording, const struct launcher *launcher,
		  struct output_file *output, struct error *error)
{
	struct capture_options *options = &recording->options;
	int result;

	/* --cold must learn what dlopen loads. Without the kernel's records, the probe tells it. */
	options->lists_modules |= recording->batch.is_cold && !(options->events & TRACE_FAULTS);
	options->is_cold = recording->batch.is_cold;
	recording->batch.arming =
		(struct cold_arming){ options->events & TRACE_CALLS, options->module_patterns,
				      options->events & TRACE_SYSTEM_CALLS };
	result = capture_open(&recording->capture, options, launcher, output, error);
	if (result) {
		capture_free(recording->capture);
		recording->capture = NULL;
	} else {
		recording->result.stop_signal = interruption_waiting(&launcher->signal_mask);
		if (!recording->result.stop_signal)
			result = run_and_finish(recording, error);
	}
	if (!recording->result.finished)
		native_take_back(output);
	return result;
}

void recording_free(struct recording *recording)
{
	capture_free(recording->capture);
	cold_tally_free(&recording->result.cold);
	batch_commands_free(recording->batch.commands);
}
