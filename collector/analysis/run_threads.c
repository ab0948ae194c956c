#include "collector/analysis/run_threads.h"

#include "collector/analysis/thread_calls.h"
#include "formats/base/search.h"

#include <sys/param.h>

enum {
	LONGEST_GAP_NS = 50000000, /* for which a loaded machine may hold a thread back */
};

static void gather_processes(struct run_threads *run, const struct trace_image *images,
			     size_t count)
{
	struct {
		uint32_t key;
		struct run_process *value;
	} *latest = NULL;

	for (const struct trace_image *image = images; image < images + count; image++) {
		struct run_process *process = hmget(latest, image->pid);

		if (!process || arrlast(process->images)->end != END_EXEC) {
			process = memory_zeroed(1, sizeof(*process));
			process->pid = image->pid;
			process->start_ns = image->start_ns;
			process->parent = hmget(latest, image->ppid);
			hmput(latest, image->pid, process);
			arrput(run->processes, process);
		}
		arrput(process->images, image);
		process->end_ns = MAX(process->end_ns, image->end_ns);
		history_add_image(&process->history, image);
		run->is_polled |= process->history.is_polled;
	}
	hmfree(latest);
}

static void add_thread(struct run_threads *run, struct run_process *process,
		       const struct thread_history *history, bool is_unseen)
{
	arrput(process->threads,
	       ((struct run_thread){ history->id, process, history->spans,
				     .number = run->thread_count++, .is_unseen = is_unseen }));
}

static struct thread_history *find_main_thread(struct run_process *process)
{
	array_each(thread, process->history.threads)
		if (thread->id == process->pid)
			return thread;
	return NULL;
}

/* A thread may wake and end between two looks. */
static void wake_at_end(struct thread_history *thread, uint64_t exit_call_ns)
{
	struct thread_span *last = &arrlast(thread->spans);
	const struct thread_span awake = { MAX(exit_call_ns - 1, last->start_ns), last->end_ns,
					   .state = THREAD_RUNNING };

	if (span_is_active(last) || awake.start_ns >= awake.end_ns)
		return;
	last->end_ns = awake.start_ns;
	arrput(thread->spans, awake);
}

/* The threads that an exit kills may take a while to get a processor and die. */
static uint64_t estimate_exit_call(struct run_process *process)
{
	const uint64_t main_end_ns = arrlast(find_main_thread(process)->spans).end_ns;

	return main_end_ns + LONGEST_GAP_NS > process->exit_ns ? main_end_ns : process->exit_ns;
}

static void find_exit(struct run_process *process)
{
	const struct trace_image *last = arrlast(process->images);

	array_each(thread, process->history.threads)
		process->exit_ns = MAX(process->exit_ns, arrlast(thread->spans).end_ns);
	process->exit_call_ns = last->details && last->details->flags & DETAILS_HAS_EXIT
					? MIN(last->details->exit_ns, process->exit_ns)
					: estimate_exit_call(process);
	if (!process->history.is_polled || last->end == END_RUNNING)
		return;
	array_each(thread, process->history.threads) {
		uint64_t *end_ns = &arrlast(thread->spans).end_ns;

		/* Its end is an estimate, and the exit call's time is not. */
		if (thread->id == process->pid && *end_ns + LONGEST_GAP_NS > process->exit_call_ns)
			*end_ns = MAX(*end_ns, process->exit_call_ns);
		wake_at_end(thread, process->exit_call_ns);
	}
}

/* Only the kernel's record of a fork tells when a main thread began. */
static void add_threads(struct run_threads *run, struct run_process *process)
{
	struct thread_history *main_thread = find_main_thread(process);
	const bool is_unseen = !main_thread;
	uint64_t followed_ns;

	history_finish(&process->history, process->end_ns);
	if (is_unseen) {
		arrput(process->history.threads, ((struct thread_history){ .id = process->pid }));
		main_thread = &arrlast(process->history.threads);
		arrput(main_thread->spans,
		       ((struct thread_span){ process->start_ns, process->end_ns,
					      .state = THREAD_RUNNING }));
	}
	followed_ns = process->history.is_polled ? 0 : main_thread->spans->start_ns;
	if (!main_thread->creator)
		main_thread->spans->start_ns = MIN(process->start_ns, main_thread->spans->end_ns);
	find_exit(process);
	add_thread(run, process, main_thread, is_unseen);
	process->threads->followed_ns = followed_ns;
	array_each(thread, process->history.threads)
		if (thread != main_thread)
			add_thread(run, process, thread, false);
	array_each(thread, process->threads) {
		struct run_thread **owners = hmget(run->by_id, thread->id);

		arrput(owners, thread);
		hmput(run->by_id, thread->id, owners);
	}
}

static void find_creators(struct run_threads *run, struct run_process *process)
{
	array_each(history, process->history.threads) {
		const uint64_t start_ns = history->spans->start_ns;
		struct run_thread *thread = run_threads_find(run, history->id, start_ns);
		struct run_process *maker = history->id == process->pid ? process->parent : process;

		thread->creator = run_threads_find(run, history->creator, start_ns)
					  ?: maker ? maker->threads
						   : NULL;
	}
}

static void add_turns(struct run_threads *run, struct run_thread *thread)
{
	bool was_active = false;

	array_each(span, thread->spans) {
		if (span_is_active(span) != was_active)
			arrput(run->turns, ((struct thread_turn){ span->start_ns, thread }));
		was_active = span_is_active(span);
	}
	if (was_active)
		arrput(run->turns, ((struct thread_turn){ thread_end(thread), thread }));
}

static int earliest_turn_first(const void *left, const void *right)
{
	const struct thread_turn *a = left, *b = right;

	return COMPARE(a->time_ns, b->time_ns) ?: COMPARE(a->thread->number, b->thread->number);
}

static int earliest_start_first(const void *left, const void *right)
{
	const struct run_process *const *a = left, *const *b = right;

	return COMPARE(thread_start((*a)->threads), thread_start((*b)->threads));
}

static int earliest_exit_first(const void *left, const void *right)
{
	const struct run_process *const *a = left, *const *b = right;

	return COMPARE((*a)->exit_ns, (*b)->exit_ns);
}

struct run_threads run_threads_build(const struct trace_image *images, size_t count)
{
	struct run_threads run = { 0 };

	gather_processes(&run, images, count);
	array_each(process, run.processes) {
		add_threads(&run, *process);
		if ((*process)->parent) {
			arrput((*process)->parent->children_by_start, *process);
			arrput((*process)->parent->children_by_exit, *process);
		}
	}
	array_each(process, run.processes) {
		find_creators(&run, *process);
		array_sort((*process)->children_by_start, earliest_start_first);
		array_sort((*process)->children_by_exit, earliest_exit_first);
		array_each(thread, (*process)->threads)
			add_turns(&run, thread);
	}
	array_sort(run.turns, earliest_turn_first);
	return run;
}

void run_threads_free(struct run_threads *run)
{
	array_each(each, run->processes) {
		struct run_process *process = *each;

		history_free(&process->history);
		arrfree(process->images);
		thread_calls_close(process);
		arrfree(process->threads);
		arrfree(process->children_by_start);
		arrfree(process->children_by_exit);
		free(process);
	}
	for (size_t index = 0; index < hmlenu(run->by_id); index++)
		arrfree(run->by_id[index].value);
	hmfree(run->by_id);
	arrfree(run->processes);
	arrfree(run->turns);
	arrfree(run->signals);
}

struct run_thread *run_threads_find(struct run_threads *run, uint32_t id, uint64_t time_ns)
{
	struct run_thread **owners = hmget(run->by_id, id);
	const size_t passed =
		partition_point(owner, owners, arrlenu(owners), thread_start(*owner) <= time_ns);

	return owners ? owners[passed - (passed > 0)] : NULL;
}

const struct thread_span *thread_span_before(const struct run_thread *thread, uint64_t time_ns)
{
	const size_t passed = partition_point(span, thread->spans, arrlenu(thread->spans),
					      span->start_ns < time_ns);

	return &thread->spans[passed - (passed > 0)];
}
