#include "collector/record/news.h"

#include "collector/record/process_table_private.h"

#include <sys/param.h>

static void date_news(struct process *process, uint64_t time_ns)
{
	process->first_news_ns = MIN(process->first_news_ns, time_ns);
	process->last_news_ns = MAX(process->last_news_ns, time_ns);
}

static void set_run(struct process_table *table, struct process *process, uint32_t run)
{
	if (run >= arrlenu(table->runs))
		return;
	table->runs[process->run].live--;
	process->run = run;
	table->runs[run].live++;
}

/* News from the collector and its watches. */

void news_time(struct process_table *table, uint64_t now_ns)
{
	table->now_ns = now_ns;
}

const struct process *news_launch(struct process_table *table, int pid,
				  struct launch_record *launch)
{
	struct process *process;

	arrput(table->runs, ((struct run_window){ .start_ns = launch->time_ns, .cut_ns = NEVER }));
	process = process_table_add(table, pid, launch->time_ns,
				    process_table_owner_at(table, pid, NEVER));
	process_table_claim(table, process, launch->time_ns);
	process->birth = BORN_AS_ROOT;
	process->ppid = table->collector_pid;
	process->timeline.launch = launch;
	return process;
}

void news_cut(struct process_table *table, uint32_t run, uint64_t time_ns)
{
	table->runs[run].cut_ns = MIN(table->runs[run].cut_ns, time_ns);
}

void news_finishing(struct process_table *table)
{
	table->phase = TABLE_FINISHING;
}

void news_recording_over(struct process_table *table)
{
	table->phase = TABLE_OVER;
	process_table_abandon(table);
}

void news_watched(struct process_table *table, const struct process *process,
		  struct exit_watch *watch)
{
	process_table_own(table, process)->watch = watch;
}

void news_exit(struct process_table *table, const struct process *process)
{
	process_table_end(table, process_table_own(table, process), table->now_ns);
}

void news_status(struct process_table *table, const struct process *process, int status)
{
	process_table_own(table, process)->status = status;
}

void news_totals(struct process_table *table, const struct process *process,
		 struct fault_totals totals)
{
	if (process->totals.source != TOTALS_AT_CUT)
		process_table_own(table, process)->totals = totals;
}

void news_usage(struct process_table *table, const struct process *process,
		struct usage_reading reading)
{
	if (process->usage.outside.source != READ_WHILE_RUNNING)
		process_table_own(table, process)->usage.outside = reading;
}

/* News from the probes. */

static void add_probed_image(struct process_table *table, struct process *process,
			     struct image *image)
{
	image->process = process;
	if (timeline_first_probed(&process->timeline))
		process_table_enqueue(table, process);
	timeline_add(&process->timeline, image);
}

/* Whether a hello is from this process, and not from the next one with its pid. */
static bool sent_hello(const struct process *process, const struct image *image,
		       bool is_other_process)
{
	if (!image->has_start)
		return true;
	if (image->start.kind == START_FORKED &&
	    (process->timeline.taken || timeline_first_probed(&process->timeline)))
		return false;
	/* A wait dates the end exactly. A watch may notice it after the pid's next owner began. */
	return !had_ended_by(process, image->start_ns) && (process->is_reaped || !is_other_process);
}

const struct process *news_hello(struct process_table *table, int pid, struct image *image,
				 bool is_other_process)
{
	struct process *process = process_table_owner_at(table, pid, image->start_ns);

	if (!is_valid_pid(pid)) {
		image_free(image);
		return NULL;
	}
	if (!process || !sent_hello(process, image, is_other_process))
		process = process_table_add(table, pid, image->start_ns, process);
	process_table_claim(table, process, table->now_ns);
	add_probed_image(table, process, image);
	return process;
}

static void set_parent(struct process_table *table, struct process *child, int ppid)
{
	child->ppid = ppid;
	hmputs(table->parents, (struct parent_pid){ ppid });
}

/* A fork's parent runs the same code, and has the pid that the fork knows it by. */
static int find_foreign_parent(const struct process_table *table, const struct process *process,
			       int own_ppid)
{
	array_each(other, table->claimed)
		if ((*other)->own_pid == own_ppid && (*other)->exec_serial == process->exec_serial)
			return (*other)->pid;
	return 0;
}

void news_image_start(struct process_table *table, struct image *image, int ppid)
{
	struct process *process = process_table_own(table, image->process);
	const struct event_start *start = &image->start;

	date_news(process, image->start_ns);
	process->first_hello_ns = process->first_hello_ns ?: image->start_ns;
	process->own_pid = start->pid;
	process->exec_serial = start->kind == START_FORKED ? start->exec_serial : image->serial;
	set_run(table, process, start->run);
	if (!process->ppid && process_has_foreign_pids(process))
		set_parent(table, process,
			   ppid ?: find_foreign_parent(table, process, start->ppid));
	else if (!process->ppid)
		set_parent(table, process, start->ppid);
	timeline_place(&process->timeline, image);
}

void news_hellos_read(struct process_table *table, uint64_t time_ns)
{
	table->hellos_read_ns = time_ns;
	process_table_settle(table, time_ns);
}

void news_ring_read(struct process_table *table, struct image *image, bool is_stalled)
{
	image->reading = is_stalled ? RING_STALLED : RING_READ;
	table->is_mark_hidden |= is_stalled && table->runs[image->process->run].awaited_mark;
}

/* Whether the process had the pid before the child that the event is the birth or youth of. */
static bool precedes_child(const struct process_table *table, const struct process *process,
			   const struct child_event *event)
{
	/* Impossible times come from a clock that could not be followed, and prove nothing. */
	if (event->time_ns > table->now_ns || process->first_news_ns < table->runs[0].start_ns)
		return false;
	if (had_ended_by(process, event->time_ns))
		return true;
	if (event->kind == CHILD_VFORK_EVENT)
		return process->first_hello_ns && process->first_hello_ns < event->time_ns;
	return process->first_news_ns < event->time_ns;
}

/* For an event from before the child's first hello. NULL if the child has been written. */
static struct process *find_new_child(struct process_table *table, const struct child_event *event)
{
	const struct written_pid *written = process_table_written(table, event->pid);
	const int32_t written_since = compare_coarse(written->last_news, event->time_ns);
	struct process *child = NULL, *earlier = process_table_owner_at(table, event->pid, NEVER);

	for (; earlier && !precedes_child(table, earlier, event);
	     earlier = earlier_owner(earlier)) {
		child = earlier;
		if (child->first_news_ns <= event->time_ns)
			return child;
	}
	/* A written process with news from after the event is the child. A tie in coarse time goes
	 * to one that is still in the table. */
	if (written->written && (written_since > 0 || (!written_since && !child)))
		return NULL;
	return child ?: process_table_add(table, event->pid, event->time_ns, earlier);
}

/* For a wait, which can come long after the child's end. NULL if the child has been written. */
static struct process *find_reaped_child(struct process_table *table, const struct process *parent,
					 const struct child_event *event)
{
	const struct written_pid *written = process_table_written(table, event->pid);
	struct process *child = process_table_owner_at(table, event->pid, event->time_ns);

	if (child && child->first_news_ns <= event->time_ns)
		return child->is_reaped ? NULL : child;
	if (written->written && compare_coarse(written->written, parent->claimed_ns) >= 0)
		return NULL;
	return child ?: process_table_add(table, event->pid, event->time_ns, NULL);
}

static void begin_vfork_image(struct process_table *table, struct process *child,
			      const struct process *parent, uint64_t time_ns)
{
	const struct image *first = timeline_first_probed(&child->timeline);
	struct image *image;

	if (child->timeline.taken || (first && first->source == IMAGE_FROM_VFORK))
		return;
	image = image_new(IMAGE_FROM_VFORK);
	image->start =
		(struct event_start){ .kind = START_FORKED, .exec_serial = parent->exec_serial };
	image->start_ns = time_ns;
	add_probed_image(table, child, image);
	timeline_place(&child->timeline, image);
}

const struct process *news_child(struct process_table *table, const struct process *parent,
				 struct child_event *event)
{
	const bool is_wait = event->kind == CHILD_COUNTED || event->kind == CHILD_MEASURED ||
			     event->kind == CHILD_REAPED;
	struct process *child;

	if (!is_valid_pid(event->pid))
		return NULL;
	child = is_wait ? find_reaped_child(table, parent, event) : find_new_child(table, event);
	if (!child || process_is_root(child))
		return NULL;
	if (!process_is_claimed(child)) {
		process_table_claim(table, child, event->time_ns);
		set_run(table, child, parent->run);
		child->exec_serial = parent->exec_serial;
	}
	/* Whoever waits for an orphan is not the parent that started it. */
	if (!is_wait || !child->ppid)
		set_parent(table, child, parent->pid);
	if (!is_wait)
		date_news(child, event->time_ns);
	switch (event->kind) {
	case CHILD_FORKED:
		child->birth = BORN_BY_FORK;
		child->exec_serial = child->exec_serial ?: parent->exec_serial;
		break;
	case CHILD_SPAWNED:
		if (child->timeline.taken)
			break;
		launch_record_free(child->timeline.launch);
		child->timeline.launch = event->launch;
		event->launch = NULL;
		break;
	case CHILD_VFORK_EVENT:
		begin_vfork_image(table, child, parent, event->time_ns);
		break;
	case CHILD_COUNTED:
		child->totals = child->totals.source ? child->totals : event->totals;
		break;
	case CHILD_MEASURED:
		news_usage(table, child, event->usage);
		break;
	case CHILD_REAPED:
		child->status = event->status;
		child->is_reaped = true;
		process_table_end(table, child, event->time_ns);
		break;
	}
	return child;
}

/* News from the kernel and the lookout. */

static bool heeds_kernel(const struct process_table *table, int pid)
{
	return table->phase != TABLE_OVER && table->runs && is_valid_pid(pid);
}

const struct process *news_followed(struct process_table *table, int pid, int ppid, uint32_t run)
{
	struct process *process = process_table_owner_at(table, pid, NEVER);

	if (!heeds_kernel(table, pid))
		return NULL;
	if (!process || process->state == PROCESS_SETTLED) {
		process = process_table_add(table, pid, table->now_ns, process);
		process_table_claim(table, process, table->now_ns);
		set_run(table, process, run);
		set_parent(table, process, ppid);
	}
	process_table_claim(table, process, process->first_news_ns);
	return process;
}

void news_threads(struct process_table *table, const struct process *process, uint32_t threads)
{
	process_table_own(table, process)->threads = threads;
}

void news_polled(struct process_table *table, const struct process *process)
{
	process_table_own(table, process)->is_polled = true;
}

void news_exit_time(struct process_table *table, const struct process *process, uint64_t time_ns)
{
	process_table_own(table, process)->exit_record_ns = time_ns;
}

/* Adds the process if the record of its fork was lost. */
static struct process *find_sighted(struct process_table *table, int pid, uint64_t time_ns)
{
	struct process *process = process_table_owner_at(table, pid, time_ns)
					  ?: process_table_add(table, pid, time_ns, NULL);

	date_news(process, time_ns);
	process->space = process->space ?: memory_zeroed(1, sizeof(*process->space));
	return process;
}

static struct image *begin_kernel_image(struct process *process, struct kernel_view view)
{
	struct image *image = timeline_extend(&process->timeline, view);

	image->process = process;
	image->kernel.is_polled = process->is_polled;
	return image;
}

/* The exec_serial that a fork would have now, or 0 if no probe has been in its code. */
static uint32_t serial_of_code(const struct process *process)
{
	const struct timeline *timeline = &process->timeline;

	return !arrlen(timeline->images) || timeline_running(timeline)
		       ? process->exec_serial
		       : arrlast(timeline->images)->kernel.exec_serial;
}

void news_kernel_fork(struct process_table *table, int pid, int parent_pid, uint64_t time_ns)
{
	struct kernel_view view = { KERNEL_SAW_FORK, .start_ns = time_ns };
	struct process *parent = process_table_owner_at(table, parent_pid, time_ns), *earlier,
		       *child;

	if (!heeds_kernel(table, pid))
		return;
	if (pid == parent_pid) {
		if (parent)
			parent->threads++;
		return;
	}
	/* A root is told of when it is launched, which may be ahead of the kernel's records. */
	earlier = process_table_owner_at(table, pid, NEVER);
	while (earlier && process_is_root(earlier) && earlier->first_news_ns > time_ns)
		earlier = earlier_owner(earlier);
	if (earlier)
		process_table_vanish(table, earlier, time_ns);
	child = process_table_add(table, pid, time_ns, earlier);
	set_parent(table, child, parent_pid);
	child->space = memory_zeroed(1, sizeof(*child->space));
	if (parent) {
		child->run = parent->run;
		child->is_run_guessed = parent->is_run_guessed;
		child->is_polled = parent->is_polled;
	}
	if (parent && parent->space)
		*child->space = address_space_copy(parent->space);
	if (parent && arrlen(parent->timeline.images)) {
		view.exec_count = arrlast(parent->timeline.images)->kernel.exec_count;
		view.program = arrlast(parent->timeline.images)->kernel.program;
	}
	child->exec_serial = view.exec_serial = parent ? serial_of_code(parent) : 0;
	begin_kernel_image(child, view);
}

void news_kernel_exec(struct process_table *table, int pid, uint64_t time_ns)
{
	struct process *process;

	if (!heeds_kernel(table, pid))
		return;
	process = find_sighted(table, pid, time_ns);
	/* Its ring may still hold stacks, as of the execs that failed before this one. */
	if (arrlen(process->timeline.images)) {
		struct kernel_view *ended = &arrlast(process->timeline.images)->kernel;

		address_space_free(&ended->last_space);
		ended->last_space = *process->space;
		*process->space = (struct address_space){ 0 };
	}
	address_space_free(process->space);
	process->threads = 1;
	process->is_witness = false;
	begin_kernel_image(process, (struct kernel_view){ KERNEL_SAW_EXEC, time_ns,
							  .exec_count = ++table->exec_count });
}

void news_kernel_witness(struct process_table *table, int pid, uint64_t time_ns)
{
	struct process *process = process_table_owner_at(table, pid, time_ns);

	if (process)
		process->is_witness = true;
}

void news_kernel_exit(struct process_table *table, int pid, int parent_pid, uint64_t time_ns)
{
	struct process *process = process_table_owner_at(table, pid, time_ns);

	if (!heeds_kernel(table, pid) || !process || !process->threads || --process->threads)
		return;
	/* The collector also runs programs for itself, as it does the loader for --cold. */
	if (process->is_run_guessed && parent_pid == table->collector_pid)
		process_table_remove(table, process);
	else
		process_table_vanish(table, process, time_ns);
}

struct image *news_kernel_sample(struct process_table *table, int pid, uint64_t time_ns)
{
	struct process *process;

	if (!heeds_kernel(table, pid))
		return NULL;
	process = find_sighted(table, pid, time_ns);
	if (arrlen(process->timeline.images))
		return arrlast(process->timeline.images);
	return begin_kernel_image(process,
				  (struct kernel_view){ KERNEL_MISSED_START, .start_ns = time_ns });
}
