#include "collector/record/process_rounds.h"

#include "collector/record/process_table_private.h"

#include <sys/wait.h>

/* NULL unless it is claimed, and so may have a ring. */
static struct process *find_parent(struct process_table *table, const struct process *process)
{
	struct process *parent =
		process_table_owner_at(table, process->ppid, process->first_news_ns);

	return parent && process_is_claimed(parent) ? parent : NULL;
}

static bool is_final(const struct process *process)
{
	return process->state == PROCESS_SETTLED || process->state == PROCESS_ABANDONED;
}

static bool lacks_ending(const struct process_table *table, const struct process *process)
{
	const struct image *last = timeline_last_probed(&process->timeline);
	const bool lacks_usage = !process_is_root(process) && !process->is_reaped &&
				 !process->usage.outside.source &&
				 !(last && last->usage.source && !last->exec);

	return process->status == NO_STATUS || lacks_usage ||
	       (table->wants_totals && !process_is_root(process) && !process->totals.source &&
		!(last && last->totals.source));
}

/* Only its parent's ring tells when it was spawned, or what it did as a vfork child. */
static bool lacks_beginning(const struct process *process)
{
	const struct image *first = timeline_first_probed(&process->timeline);

	return !process->timeline.taken &&
	       !(first && first->source == IMAGE_FROM_PROBE && first->start.kind == START_FORKED);
}

/* Only one written process is remembered for a pid, so late news cannot tell more apart. */
static bool shares_pid(struct process_table *table, const struct process *process)
{
	return earlier_owner(process) ||
	       process_table_owner_at(table, process->pid, NEVER) != process;
}

void process_rounds_plan_reads(struct process_table *table, bool reads_all,
			       void (*read)(void *context, struct image *image, bool is_final),
			       void *context)
{
	table->is_mark_hidden = false;
	array_each(process, table->queue) {
		struct process *parent = find_parent(table, *process);

		/* The parent's wait may date an end earlier than the collector has noticed it. */
		if (parent && (lacks_beginning(*process) || shares_pid(table, *process) ||
			       (process_has_ended(*process) && !(*process)->is_reaped)))
			parent->is_ring_wanted = true;
		/* One that was found in the pool has yet to name its parent. */
		reads_all |= !(*process)->ppid;
	}
	table->reads_all_rings = reads_all;
	array_each(entry, table->claimed) {
		struct process *process = *entry;
		const struct image *last = timeline_last_probed(&process->timeline);

		array_each(each, process->timeline.images) {
			struct image *image = *each;
			const bool is_over = image != last || is_final(process);
			/* Its forks may end first, and take their program's name from its ring. */
			const bool is_unread_exec =
				image->reading == RING_UNREAD && image->start.kind != START_FORKED;

			if (image->slot != NO_SLOT &&
			    (is_over || reads_all || process->is_ring_wanted || is_unread_exec))
				read(context, image, is_over);
		}
		process->is_ring_wanted = false;
	}
}

static bool has_stalled_ring(const struct process *process)
{
	const struct image *last = timeline_last_probed(&process->timeline);

	return last && last->slot != NO_SLOT && last->reading == RING_STALLED;
}

/* Whether the oldest image of a claimed process may be written. */
static bool may_write(struct process_table *table, const struct process *process)
{
	const struct image *image = timeline_first_probed(&process->timeline);
	const bool is_last = timeline_count_probed(&process->timeline) <= 1;
	const struct process *parent;

	if ((is_last && !is_final(process)) || (image && image->slot != NO_SLOT))
		return false;
	if (table->phase != TABLE_RECORDING)
		return true;
	/* The collector is a root's parent, and is sure to get its status. */
	if (is_last && process_is_root(process) && process->status == NO_STATUS)
		return false;
	if (table->now_ns >= process->waiting_since_ns + PARENT_PATIENCE)
		return true;
	parent = find_parent(table, process);
	if (table->is_mark_hidden || (parent && has_stalled_ring(parent)))
		return false;
	return !is_last || !lacks_ending(table, process) || !parent || is_final(parent);
}

/* The same for all the images of a process that only the kernel knows. */
static bool may_write_unclaimed(const struct process_table *table, const struct process *process)
{
	/* While any ring is left, it may tell of the process. */
	if (table->phase == TABLE_OVER)
		return !arrlen(table->claimed);
	return process->state == PROCESS_VANISHED &&
	       table->hellos_read_ns >= process->waiting_since_ns + UNCLAIMED_PATIENCE;
}

static struct timeline_bounds bounds_of(const struct process_table *table,
					const struct process *process)
{
	struct timeline_bounds bounds = { .start_ns = process->claimed_ns,
					  .end_ns = process->end_ns ?: table->now_ns,
					  .end = END_UNKNOWN };

	if (process->exit_record_ns)
		bounds.end_ns = earlier_of(bounds.end_ns, process->exit_record_ns);
	if (process->birth == BORN_BY_FORK)
		bounds.start = (struct event_start){ .kind = START_FORKED,
						     .exec_serial = process->exec_serial };
	if (process->state == PROCESS_ABANDONED || process->state == PROCESS_SIGHTED) {
		bounds.end = END_RUNNING;
	} else if (process->status != NO_STATUS && WIFSIGNALED(process->status)) {
		bounds.end = END_SIGNAL;
		bounds.status = (uint8_t)WTERMSIG(process->status);
	} else if (process->status != NO_STATUS) {
		bounds.end = END_EXIT;
		bounds.status = (uint8_t)WEXITSTATUS(process->status);
	}
	return bounds;
}

/* Drops the samples from after the cut, and takes them out of totals that were read after it. */
static void cut_samples(struct image *image, struct fault_totals *totals, uint64_t cut_ns)
{
	struct stream_writer *late = writers_split(&image->kernel.samples, cut_ns);
	const struct event_block *faults = writers_blocks(late, &fault_events);

	for (struct fault_reader reader = faults_read(faults, arrlenu(faults));
	     faults_next(&reader);) {
		uint64_t *total = reader.fault.is_major ? &totals->major : &totals->minor;

		*total -= *total && reader.fault.clock_ns <= totals->read_ns;
	}
	writers_free(&late);
}

/* Makes the totals those of this process alone, and of all its samples. */
static void settle_totals(struct process *process, const struct image *image, bool had_children)
{
	const struct event_block *faults = writers_blocks(image->kernel.samples, &fault_events);
	struct fault_totals *totals = &process->totals;

	if (totals->source == TOTALS_FROM_PARENT && had_children)
		*totals = (struct fault_totals){ TOTALS_UNKNOWN };
	/* A process reads its own before its streams are flushed, and while other threads run. */
	for (struct fault_reader reader = faults_read(faults, arrlenu(faults));
	     totals->read_ns && faults_next(&reader);)
		*(reader.fault.is_major ? &totals->major : &totals->minor) +=
			reader.fault.clock_ns > totals->read_ns;
}

/* Whether a child that it had started would be known. */
static bool shows_children(const struct image *image)
{
	return (image->process->space && !image->process->is_polled) ||
	       ((image->source == IMAGE_FROM_PROBE || image->source == IMAGE_FROM_VFORK) &&
		image->start.kind != START_LINKED && !image->trace.unprobed_reason &&
		!image->trace.lost_events && !image->trace.notes);
}

static void hand_over_image(struct process_table *table, struct process *process,
			    struct image *image, const struct process_sink *sink)
{
	const uint64_t cut_ns = table->runs[process->run].cut_ns;
	struct trace_image *trace = &image->trace;
	const bool had_children = trace->end != END_EXEC && hmdel(table->parents, process->pid);

	image->process = process;
	if (image->totals.source > process->totals.source)
		process->totals = image->totals;
	if (cut_ns != NEVER)
		cut_samples(image, &process->totals, cut_ns);
	settle_totals(process, image, had_children);
	/* At the cut the image was running. How it was stopped is no part of the measurement. */
	if (trace->end_ns > cut_ns) {
		trace->end = END_RUNNING;
		trace->end_ns = cut_ns;
		trace->status = 0;
	}
	trace->usage =
		usage_settle(&process->usage, &image->usage,
			     (struct usage_context){ trace->end, image->source == IMAGE_FROM_VFORK,
						     had_children, shows_children(image) });
	if (trace->start_ns <= cut_ns)
		sink->image(sink->context, image);
	image_free(image);
}

/* Returns whether the process stays in the queue. */
static bool hand_over_claimed(struct process_table *table, struct process *process,
			      const struct process_sink *sink)
{
	const struct timeline_bounds bounds = bounds_of(table, process);

	while (may_write(table, process)) {
		struct image *image = timeline_take(&process->timeline, &bounds);

		if (!image) {
			sink->process(sink->context, process);
			process_table_remove(table, process);
			return false;
		}
		hand_over_image(table, process, image, sink);
	}
	process->is_queued =
		process->state != PROCESS_RUNNING || timeline_count_probed(&process->timeline) > 1;
	return process->is_queued;
}

static void hand_over_unclaimed(struct process_table *table, struct process *process,
				const struct process_sink *sink)
{
	const struct timeline_bounds bounds = bounds_of(table, process);
	struct image *image;

	while (!process->is_witness &&
	       (image = timeline_take_from_kernel(&process->timeline, &bounds)))
		hand_over_image(table, process, image, sink);
	sink->process(sink->context, process);
	process_table_remove(table, process);
}

void process_rounds_hand_over(struct process_table *table, const struct process_sink *sink)
{
	size_t kept = 0;

	array_each(process, table->queue)
		if (hand_over_claimed(table, *process, sink))
			table->queue[kept++] = *process;
	if (table->queue)
		arrsetlen(table->queue, kept);
	/* Only a round that has read every ring shows that no parent claims them. */
	for (size_t index = arrlenu(table->unclaimed); table->reads_all_rings && index--;)
		if (may_write_unclaimed(table, table->unclaimed[index]))
			hand_over_unclaimed(table, table->unclaimed[index], sink);
}
