#include "collector/record/time_intake.h"

#include "collector/analysis/system_code.h"
#include "collector/modules/companions.h"
#include "collector/perf/listed_mappings.h"
#include "collector/record/kernel_intake.h"
#include "collector/waits/thread_polling.h"
#include "formats/model/cpu.h"

#include <sys/param.h>
#include <xxhash.h>

#define LOOK_INTERVAL MILLISECOND

enum {
	/* With many threads, looks come so seldom that they take a fifth of one processor. */
	REST_PER_LOOK = 4,
	/*
	 * Each time a run has had this many more stacks, the share of its samples that get one
	 * falls, so that their number grows with the square root of its length.
	 */
	STACKS_PER_STEP = 20000,
	/* The latest blocks stay in memory, since a late hello or a cut may yet divide them. */
	HELD_BLOCKS = 2,
};

static struct stream_writer *stream_of(struct kernel_intake *intake, struct image *image,
				       const struct event_kind *kind)
{
	struct stream_writer *stream = writers_get(&image->kernel.samples, kind);

	native_write_old_blocks(intake->areas.writer, &image->trace, stream, HELD_BLOCKS);
	return stream;
}

struct trace_stack time_intake_walk_stack(struct kernel_intake *intake, const struct image *image,
					  const struct stack_copy *copy, struct stack_walk *walk)
{
	const struct process *process = image->process;
	const struct address_space *last_space = &image->kernel.last_space;
	const struct walked_process walked = { last_space->mappings ? last_space : process->space,
					       process->pid, process->first_news_ns,
					       intake->time.is_cold };

	if (!copy)
		return (struct trace_stack){ 0 };
	stack_walk(walk, &intake->areas, &walked, copy);
	if (walk->has_left_known_code && !intake->buffers) {
		listed_mappings_read(&intake->areas, intake->modules, process->space, process->pid);
		stack_walk(walk, &intake->areas, &walked, copy);
	}
	return walked_stack(walk);
}

static text_id intern(struct kernel_intake *intake, const char *text)
{
	return native_intern_string(intake->areas.writer, *text ? text : NULL);
}

/* A look through /proc must not make a process up, or bring one back that has been written. */
static bool is_live(struct kernel_intake *intake, int pid)
{
	const struct process *process = process_table_find(intake->table, pid, NEVER);

	return process && process->state == PROCESS_RUNNING;
}

/* Only a look at a thread that is blocked in one can tell of such calls. */
static void notice_inline_call(const struct kernel_intake *intake, struct image *image,
			       const struct thread_report *report)
{
	const struct address_space *space = image->process->space;
	const struct backing *code;

	if (!report->wait->is_in_system_call || !report->stack)
		return;
	code = address_space_find(space, report->stack->registers.values[REGISTER_PC]).backing;
	image->kernel.has_inline_calls |=
		code && !code->is_probe && !path_is_system_code(code->path) &&
		!module_catalog_has_own_calls(intake->modules, code->path);
}

static void take_report(void *context, const struct thread_report *report)
{
	struct kernel_intake *intake = context;
	struct thread_event event = report->event;
	struct stack_walk walk;
	struct image *image;

	if ((event.is_polled && !is_live(intake, report->pid)) ||
	    !(image = news_kernel_sample(intake->table, report->pid, event.clock_ns)))
		return;
	if (report->wait) {
		event.facts = report->wait->facts;
		event.facts.call = intern(intake, report->wait->call);
		event.facts.subject = intern(intake, report->wait->subject);
		event.stack = time_intake_walk_stack(intake, image, report->stack, &walk);
		if (intake->time.wants_system_calls)
			notice_inline_call(intake, image, report);
	}
	waits_put(stream_of(intake, image, &wait_events), &event);
}

void time_intake_open(struct kernel_intake *intake, uint32_t events, bool is_cold)
{
	intake->time = (struct time_intake){ .wants_waits = events & TRACE_WAITS,
					     .wants_cpu = events & TRACE_CPU,
					     .wants_system_calls = events & TRACE_SYSTEM_CALLS,
					     .is_cold = is_cold,
					     .threads = { take_report, intake } };
	if (events & (TRACE_WAITS | TRACE_CPU))
		intake->areas.unwinder = companion_load("dwarf_unwinder");
}

static bool deserves_stack(struct time_intake *time)
{
	const uint64_t number = time->run_samples++;
	uint64_t share = 1;

	while (number >= STACKS_PER_STEP * share * (share + 1) / 2)
		share++;
	/* By a hash, since threads take turns in a rhythm. */
	return XXH3_64bits(&number, sizeof(number)) % share == 0;
}

static void take_sample(struct kernel_intake *intake, const struct perf_item *item)
{
	struct image *image = news_kernel_sample(intake->table, item->pid, item->time_ns);
	struct cpu_sample sample = { .clock_ns = item->time_ns,
				     .thread = (uint32_t)item->thread,
				     .is_in_kernel = item->kind == ITEM_KERNEL_SAMPLE };
	struct stack_walk walk;

	if (!image)
		return;
	if (item->kind == ITEM_SAMPLES_LOST)
		sample.loss_ns = item->loss_ns;
	else if (deserves_stack(&intake->time))
		sample.stack = time_intake_walk_stack(intake, image, item->stack, &walk);
	cpu_put(stream_of(intake, image, &cpu_events), &sample);
}

static void take_page_read(struct kernel_intake *intake, const struct perf_item *item)
{
	struct image *image = news_kernel_sample(intake->table, item->pid, item->time_ns);
	const struct stack_copy copy = { { { [REGISTER_PC] = item->instruction }, 0 }, 0 };
	struct thread_event event = { .clock_ns = item->time_ns,
				      .thread = (uint32_t)item->thread,
				      .news = NEWS_PAGE_READ,
				      .facts = { .state = THREAD_DISK } };
	const struct backing *file;
	struct stack_walk walk;

	if (!image)
		return;
	file = address_space_find(image->process->space, item->address).backing;
	event.facts.call = intern(intake, CALL_PAGE_FAULT);
	event.facts.subject = intern(intake, file ? file->path : AREA_UNKNOWN);
	event.stack = time_intake_walk_stack(intake, image, &copy, &walk);
	waits_put(stream_of(intake, image, &wait_events), &event);
}

/* NEWS_COUNT for an item that changes no thread's state. */
static enum thread_news news_of(const struct perf_item *item)
{
	switch (item->kind) {
	case ITEM_EXEC:
	case ITEM_SWITCH_IN:
		return NEWS_RUNNING;
	case ITEM_PREEMPTED:
		return NEWS_RUNNABLE;
	case ITEM_BLOCKED:
		return NEWS_BLOCKED;
	case ITEM_NEW_TASK:
		return NEWS_BORN;
	case ITEM_TASK_EXIT:
		return NEWS_ENDED;
	case ITEM_MAPPING:
		/* It is the last thing that an exec maps. */
		return strcmp(item->mapping->path, "[vdso]") ? NEWS_COUNT : NEWS_EXEC_DONE;
	default:
		return NEWS_COUNT;
	}
}

void time_intake_take(struct kernel_intake *intake, const struct perf_item *item)
{
	const struct thread_event change = {
		.clock_ns = item->time_ns,
		.thread = (uint32_t)item->thread,
		.creator = item->kind == ITEM_NEW_TASK ? (uint32_t)item->creator : 0,
		.news = news_of(item),
	};

	if (item->kind == ITEM_USER_SAMPLE || item->kind == ITEM_KERNEL_SAMPLE ||
	    item->kind == ITEM_SAMPLES_LOST)
		take_sample(intake, item);
	else if (intake->time.wants_waits && item->kind == ITEM_MAJOR_FAULT)
		take_page_read(intake, item);
	else if (intake->time.wants_waits && change.news != NEWS_COUNT)
		thread_watch_take(&intake->time.threads, item->pid, &change);
}

static void note_loss(struct kernel_intake *intake, struct image *image, uint64_t *noted,
		      uint64_t lost, struct reason reason)
{
	if (lost > *noted)
		trace_tally_add(&image->trace.notes,
				native_intern_reason(intake->areas.writer, &reason), lost - *noted);
	*noted = lost;
}

void time_intake_note_losses(struct kernel_intake *intake, struct image *image)
{
	struct time_intake *time = &intake->time;

	if (intake->buffers && time->wants_cpu)
		note_loss(intake, image, &time->noted_samples,
			  perf_buffers_lost_samples(intake->buffers),
			  (struct reason){ SAMPLES_LOST_CODE,
					   "CPU samples were lost, since onset fell behind" });
	if (intake->buffers && (time->wants_waits || time->wants_cpu))
		note_loss(intake, image, &time->noted_records, perf_buffers_lost(intake->buffers),
			  (struct reason){ SWITCHES_LOST_CODE,
					   "the kernel's records of switches and mappings were "
					   "lost, since onset fell behind" });
}

void time_intake_woke(struct time_intake *time, uint64_t waited_since_ns)
{
	const uint64_t now_ns = monotonic_ns();

	/* If it had to wait, the news that woke it is fresh. */
	if (time->woke_ns && waited_since_ns - time->woke_ns > LOOK_INTERVAL &&
	    now_ns - waited_since_ns < LOOK_INTERVAL)
		time->absence = (struct absence){ time->woke_ns, now_ns };
	time->woke_ns = now_ns;
}

void time_intake_correct_end(const struct time_intake *time, struct image *image)
{
	struct trace_image *trace = &image->trace;
	const uint64_t alive_ns = MAX(image->process->last_news_ns, image->latest_ns);

	if (time->wants_waits && process_is_root(image->process) &&
	    (trace->end == END_EXIT || trace->end == END_SIGNAL) &&
	    trace->end_ns > time->absence.left_ns && trace->end_ns <= time->absence.back_ns)
		trace->end_ns = MIN(trace->end_ns, MAX(time->absence.left_ns, alive_ns));
}

static void poll_threads(struct kernel_intake *intake)
{
	int *pids = NULL;

	array_each(process, intake->table->claimed)
		if ((*process)->state == PROCESS_RUNNING)
			arrput(pids, (*process)->pid);
	thread_watch_poll(&intake->time.threads, pids);
	arrfree(pids);
}

uint64_t time_intake_look(struct kernel_intake *intake)
{
	struct time_intake *time = &intake->time;
	uint64_t start_ns, cost_ns;

	if (!time->wants_waits)
		return NEVER;
	start_ns = monotonic_ns();
	if (start_ns < time->next_look_ns)
		return time->next_look_ns;
	kernel_intake_catch_up(intake);
	/* By our own time on a processor: waiting for one is no reason to look less often. */
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	if (intake->buffers)
		thread_watch_look(&time->threads);
	else
		poll_threads(intake);
	cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cost_ns;
	return time->next_look_ns = start_ns + MAX(LOOK_INTERVAL, (1 + REST_PER_LOOK) * cost_ns);
}
