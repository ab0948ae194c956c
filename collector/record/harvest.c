#include "collector/record/harvest.h"

#include "collector/reasons/reasons.h"
#include "collector/record/process_rounds.h"
#include "collector/rings/ring_survey.h"

static const struct run_window *window_of(const struct harvest *harvest, const struct image *image)
{
	return &harvest->table.runs[image->process->run];
}

static int survey_ring(const struct harvest *harvest, const struct snapshot *snapshot,
		       struct ring_survey *survey)
{
	const struct image *image = snapshot->image;

	*survey = (struct ring_survey){ .mark = window_of(harvest, image)->awaited_mark,
					.cut_ns = window_of(harvest, image)->cut_ns };
	return ring_survey_run(survey, harvest->snapshotter.pool, image->slot, &image->cursor,
			       snapshot->cells, snapshot->is_final);
}

static int seek_marks(struct harvest *harvest)
{
	array_each(snapshot, harvest->snapshotter.snapshots) {
		const struct image *image = snapshot->image;
		struct ring_survey survey;
		int result;

		if (!window_of(harvest, image)->awaited_mark)
			continue;
		result = survey_ring(harvest, snapshot, &survey);
		if (result)
			return result;
		news_cut(&harvest->table, image->process->run, survey.mark_ns);
		/* Take only what has been searched: an event finished since could be the mark. */
		snapshot->cells = survey.passed.position - image->cursor.position;
	}
	return 0;
}

/*
 * Runs the snapshots, but only as far as each run's cut. Taking an event already writes its names
 * to the trace, and some events keep no time by which the converter could leave them out.
 */
static int snapshot_until_cuts(struct harvest *harvest)
{
	struct snapshot *snapshots = harvest->snapshotter.snapshots;
	struct ring_survey *surveys = memory_zeroed(arrlenu(snapshots), sizeof(*surveys));
	int result = seek_marks(harvest);

	for (size_t index = 0; index < arrlenu(snapshots) && !result; index++) {
		if (window_of(harvest, snapshots[index].image)->cut_ns == NEVER)
			continue;
		result = survey_ring(harvest, &snapshots[index], &surveys[index]);
		snapshots[index].cells = surveys[index].cells_until_cut;
	}
	result = result ?: snapshotter_run(&harvest->snapshotter);
	for (size_t index = 0; index < arrlenu(snapshots) && !result; index++)
		if (surveys[index].passed.control)
			ring_survey_discard(&surveys[index], &snapshots[index].image->cursor);
	free(surveys);
	return result;
}

static void add_snapshot(void *snapshotter, struct image *image, bool is_final)
{
	snapshotter_add(snapshotter, image, is_final);
}

static void close_ring(struct harvest *harvest, struct image *image)
{
	image->trace.lost_events =
		saturating_add(image->trace.lost_events, ring_cursor_lost(&image->cursor));
	/* A process that lives on keeps writing to its ring. */
	if (image->process->state != PROCESS_ABANDONED)
		ring_pool_release(harvest->snapshotter.pool, image->slot, &image->cursor);
	image->slot = NO_SLOT;
}

static int read_rings(struct harvest *harvest, bool reads_all)
{
	struct snapshotter *snapshotter = &harvest->snapshotter;
	int result;

	array_clear(snapshotter->snapshots);
	process_rounds_plan_reads(&harvest->table, reads_all || harvest->has_goals, add_snapshot,
				  snapshotter);
	result = harvest->has_goals ? snapshot_until_cuts(harvest) : snapshotter_run(snapshotter);
	kernel_intake_catch_up(&harvest->kernel);
	array_each(snapshot, snapshotter->snapshots) {
		struct image *image = snapshot->image;
		struct image_reader reader = snapshotter->reader;
		const bool is_stalled =
			!snapshot->is_final && image->cursor.position < snapshot->end;

		ring_pool_beat(snapshotter->pool);
		reader.image = image;
		system_call_intake_name_callers(&harvest->kernel, &reader);
		converter_learn_program(&harvest->converter, image);
		probe_intake_learn(&harvest->probes, image, snapshot->had_start);
		if (snapshot->is_final)
			close_ring(harvest, image);
		else
			ring_pool_make_ready(snapshotter->pool, image->slot, &image->cursor);
		if (is_stalled)
			ring_cursor_note_stall(&image->cursor, snapshot->end,
					       harvest->table.now_ns);
		news_ring_read(&harvest->table, image, is_stalled);
	}
	return result;
}

struct round {
	struct harvest *harvest;
	struct run_end **ends;
};

static void add_note(struct harvest *harvest, struct image *image, enum collector_reason note)
{
	trace_tally_add(&image->trace.notes,
			native_intern_reason(harvest->converter.writer, reason_of_collector(note)),
			1);
}

/* Catches the clocks that nobody could follow, as after a setns that bypassed the probe. */
static bool has_impossible_times(const struct harvest *harvest, const struct image *image)
{
	/* The image's start in the trace is its launch, which another process may have dated. */
	const uint64_t start_ns = image->trace.start_ns;

	return image->source == IMAGE_FROM_PROBE &&
	       (start_ns < window_of(harvest, image)->start_ns || image->start_ns < start_ns ||
		image->earliest_ns < image->start_ns || image->latest_ns > harvest->table.now_ns);
}

static void write_image(void *context, struct image *image)
{
	struct harvest *harvest = ((struct round *)context)->harvest;
	struct image_reader reader = harvest->snapshotter.reader;

	ring_pool_beat(harvest->snapshotter.pool);
	if (process_is_root(image->process) && image->source == IMAGE_FROM_PROBE &&
	    ring_pool_is_damaged(harvest->snapshotter.pool))
		add_note(harvest, image, REASON_POOL_DAMAGED);
	if (image->is_clock_guessed || has_impossible_times(harvest, image))
		add_note(harvest, image, REASON_OTHER_CLOCK);
	if (image->source == IMAGE_FROM_PROBE && image->kernel.has_inline_calls)
		add_note(harvest, image, REASON_INLINE_SYSTEM_CALLS);
	lookout_complete(&harvest->kernel.lookout, image);
	if (process_is_root(image->process) && image->trace.end != END_EXEC)
		time_intake_note_losses(&harvest->kernel, image);
	reader.image = image;
	system_call_intake_finish(&reader);
	loading_intake_finish(&reader);
	image_end_waits(&reader, image->process->pid);
	time_intake_correct_end(&harvest->kernel.time, image);
	converter_write_image(&harvest->converter, image, window_of(harvest, image));
}

static void forget_process(void *context, const struct process *process)
{
	const struct round *round = context;

	if (process_is_root(process) && round->ends)
		arrput(*round->ends, ((struct run_end){ process->run, process->status }));
	lookout_forget(&round->harvest->kernel.lookout, process);
	exit_watch_stop(&round->harvest->exits, process);
}

int harvest_round(struct harvest *harvest, bool reads_all, struct run_end **ends)
{
	const struct process_sink sink = { write_image, forget_process,
					   &(struct round){ harvest, ends } };
	int result;

	if (!reads_all && !arrlen(harvest->table.queue))
		return 0;
	result = read_rings(harvest, reads_all);
	if (result)
		return result;
	exit_watcher_seek_statuses(&harvest->exits);
	process_rounds_hand_over(&harvest->table, &sink);
	return 0;
}

int harvest_abandon_rest(struct harvest *harvest)
{
	struct process_table *table = &harvest->table;
	int result = 0;

	/* A ring may tell of yet another child. */
	while ((arrlen(table->claimed) || arrlen(table->unclaimed)) && !result) {
		kernel_intake_catch_up(&harvest->kernel);
		news_recording_over(table);
		array_each(process, table->claimed)
			if ((*process)->state == PROCESS_ABANDONED)
				exit_watcher_read_running(&harvest->exits, *process, false);
		result = harvest_round(harvest, true, NULL);
	}
	return result;
}

void harvest_free(struct harvest *harvest)
{
	exit_watcher_free(&harvest->exits);
	process_table_free(&harvest->table);
	kernel_intake_free(&harvest->kernel);
	arrfree(harvest->probes.new_children);
	snapshotter_free(&harvest->snapshotter);
	converter_free(&harvest->converter);
}
