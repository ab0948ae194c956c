#include "collector/analysis/critical_path.h"

#include "collector/analysis/wakers.h"
#include "formats/base/clock.h"
#include "formats/base/intervals.h"

#include <sys/param.h>

/* A process that nothing was seen of ran, if it was this short. Otherwise it hid. */
#define UNSEEN_LIFE (10 * MILLISECOND)

enum {
	MAX_WAITERS = 500, /* in a chain; it bounds the recursion */
	CROWDED_PART = 4,
};

struct walk {
	const struct trace_set *set;
	struct run_threads *run;
	struct path_step *steps; /* an array, latest first */
	bool *is_waiting;	 /* for each thread: the walk is inside one of its waits */
	size_t waiters;
	uint64_t guessed_from_ns; /* the end of the path may be another thread's */
};

/* The part of the path that is being followed. It shrinks from its end. */
struct stretch {
	uint64_t start_ns, end_ns;
	bool is_guess;
};

static void add_step(struct walk *walk, struct stretch *stretch, struct path_step step)
{
	step.start_ns = MIN(MAX(step.start_ns, stretch->start_ns), stretch->end_ns);
	step.end_ns = stretch->end_ns;
	step.is_guess |= stretch->is_guess || step.end_ns > walk->guessed_from_ns;
	stretch->end_ns = step.start_ns;
	if (step.start_ns < step.end_ns)
		arrput(walk->steps, step);
}

static void follow(struct walk *walk, const struct run_thread *thread, struct stretch *stretch);

/* Before a thread was born, its creator was on the way to making it. */
static void follow_lineage(struct walk *walk, const struct run_thread *thread,
			   struct stretch *stretch)
{
	for (size_t left = walk->run->thread_count;
	     left && thread && !walk->is_waiting[thread->number] &&
	     stretch->start_ns < stretch->end_ns;
	     left--, thread = thread->creator)
		follow(walk, thread, stretch);
}

static enum step_kind kind_of_wait(const struct wait_verdict *verdict)
{
	return verdict->state == THREAD_DISK	   ? STEP_DISK
	       : verdict->state == THREAD_SLEEPING ? STEP_SLEEP
						   : STEP_WAIT;
}

/* What the walk has met in a thread's later spans. */
struct sequel {
	struct wait_verdict next; /* on the next wait */
	uint64_t running_ns;	  /* until that wait */
};

static struct wait_verdict judge_with_sequel(struct walk *walk, const struct run_thread *thread,
					     const struct thread_span *span, uint64_t wake_ns,
					     struct sequel *sequel)
{
	struct wait_verdict verdict = judge_wait(walk->set, walk->run, thread, span, wake_ns);
	struct run_thread *next = sequel->running_ns < MILLISECOND ? sequel->next.waker : NULL;

	if (next && verdict.is_child_end && sequel->next.is_child_end &&
	    was_awaited_earlier(walk->run, thread, next, wake_ns))
		verdict.waker = next;
	/* A shorter timeout would only have made it wait again for a thread that was not done. */
	if (next && verdict.state == THREAD_SLEEPING &&
	    thread_span_before(next, wake_ns)->state != THREAD_BLOCKED &&
	    is_retried(walk->set, thread, verdict.seen, sequel->next.seen)) {
		verdict.waker = next;
		verdict.woken_ns = wake_ns;
		verdict.is_guess = sequel->next.is_guess;
	}
	*sequel = (struct sequel){ verdict, 0 };
	return verdict;
}

/* One wait can have several wakers in a row, where the looks did not tell its parts apart. */
static void follow_wait(struct walk *walk, const struct run_thread *thread,
			const struct thread_span *span, struct stretch *stretch,
			struct sequel *sequel)
{
	const uint64_t start_ns = MAX(span->start_ns, stretch->start_ns);
	uint64_t wake_ns = span->end_ns;
	bool has_waker = false;

	while (stretch->end_ns > start_ns) {
		const struct wait_verdict verdict =
			judge_with_sequel(walk, thread, span, wake_ns, sequel);
		struct stretch part = { start_ns, stretch->end_ns,
					stretch->is_guess || verdict.is_guess };

		if (verdict.waker && walk->waiters < MAX_WAITERS) {
			/* A waker that now waits for this thread did its part before the stretch.
			 */
			add_step(walk, &part,
				 (struct path_step){ thread, .kind = STEP_RUNNABLE,
						     .start_ns = verdict.woken_ns });
			follow_lineage(walk, verdict.waker, &part);
			has_waker |= part.end_ns < stretch->end_ns;
		}
		if (part.end_ns == stretch->end_ns && (!verdict.waker || wake_ns == part.end_ns)) {
			const bool is_rest = has_waker && walk->run->is_polled &&
					     part.end_ns - start_ns < 2 * MILLISECOND;

			add_step(walk, &part,
				 (struct path_step){
					 thread, is_rest ? NULL : verdict.seen, start_ns,
					 .kind = is_rest ? STEP_RUNNING : kind_of_wait(&verdict),
					 .is_guess = is_rest, .span = span });
		}
		wake_ns = stretch->end_ns = part.end_ns;
	}
}

/* The kernel stops following a setuid or unreadable program at its exec, which looks like an exit.
 */
static enum step_kind kind_after_end(const struct run_thread *thread)
{
	const struct run_process *process = thread->process;
	const struct trace_image *last = arrlast(process->images);

	return !process->history.is_polled && last->origin == ORIGIN_EXEC &&
			       (!process->history.exec_ends ||
				arrlast(process->history.exec_ends) < last->start_ns)
		       ? STEP_UNKNOWN
		       : STEP_TEARDOWN;
}

static struct path_step step_of_activity(const struct run_thread *thread,
					 const struct thread_span *span, uint64_t end_ns)
{
	struct path_step step = { thread, .start_ns = span->start_ns,
				  .is_guess = thread->is_unseen };

	if (end_ns > thread->followed_ns)
		step.start_ns = MAX(step.start_ns, thread->followed_ns);
	else
		step.is_guess = true;
	if (thread->is_unseen && span->end_ns - span->start_ns > UNSEEN_LIFE)
		step.kind = STEP_UNKNOWN;
	else
		step.kind = span->state == THREAD_RUNNING ? STEP_RUNNING : STEP_RUNNABLE;
	return step;
}

/* Goes back as far as the thread's birth. */
static void follow(struct walk *walk, const struct run_thread *thread, struct stretch *stretch)
{
	struct sequel sequel = { 0 };

	walk->is_waiting[thread->number] = true;
	walk->waiters++;
	add_step(walk, stretch,
		 (struct path_step){ thread, .start_ns = thread_end(thread),
				     .kind = kind_after_end(thread) });
	while (stretch->end_ns > MAX(stretch->start_ns, thread_start(thread))) {
		const struct thread_span *span = thread_span_before(thread, stretch->end_ns);

		sequel.running_ns +=
			span->state == THREAD_RUNNING ? span->end_ns - span->start_ns : 0;
		if (span_is_active(span))
			add_step(walk, stretch, step_of_activity(thread, span, stretch->end_ns));
		else
			follow_wait(walk, thread, span, stretch, &sequel);
	}
	walk->waiters--;
	walk->is_waiting[thread->number] = false;
}

/* The process that set the mark at which the run was cut, or NULL. */
static struct run_process *find_marker(const struct run_threads *run, uint64_t cut_ns)
{
	array_each(process, run->processes)
		array_each(image, (*process)->images)
			if (arrlen((*image)->marks) && arrlast((*image)->marks).time_ns == cut_ns)
				return *process;
	return NULL;
}

static const struct run_thread *find_last_thread(struct walk *walk, struct stretch *whole)
{
	struct run_threads *run = walk->run;
	struct run_process *root = run->processes[0], *marker;

	whole->end_ns = root->end_ns;
	if (!(walk->set->runs[root->images[0]->run].flags & TRACE_REACHED_GOAL))
		return arrlast(root->images)->end == END_RUNNING ? root->threads
								 : last_thread_of(root);
	array_each(process, run->processes)
		whole->end_ns = MAX(whole->end_ns, (*process)->end_ns);
	marker = find_marker(run, whole->end_ns);
	return marker ? thread_at_work(marker, whole->end_ns)
		      : find_writer(run, whole->end_ns, &walk->guessed_from_ns);
}

/* Nothing is recorded of a teardown, so its waits for a processor, and onset's, count as work. */
static void doubt_teardowns_if_crowded(struct path_step *steps)
{
	uint64_t totals[STEP_UNKNOWN + 1] = { 0 };

	array_each(step, steps)
		totals[step->kind] += step->end_ns - step->start_ns;
	array_each(step, steps)
		step->is_guess |= step->kind == STEP_TEARDOWN &&
				  totals[STEP_RUNNABLE] > totals[STEP_RUNNING] / CROWDED_PART;
}

struct path_step *critical_path(const struct trace_set *set, struct run_threads *run)
{
	struct walk walk = { set, run, .guessed_from_ns = UINT64_MAX,
			     .is_waiting = memory_zeroed(run->thread_count, sizeof(bool)) };
	struct stretch whole = { 0 };
	const struct run_thread *last = find_last_thread(&walk, &whole);

	follow_lineage(&walk, last, &whole);
	add_step(&walk, &whole,
		 (struct path_step){ run->processes[0]->threads, .kind = STEP_UNKNOWN });
	for (size_t low = 0, high = arrlenu(walk.steps); low + 1 < high; low++) {
		const struct path_step step = walk.steps[low];

		walk.steps[low] = walk.steps[--high];
		walk.steps[high] = step;
	}
	doubt_teardowns_if_crowded(walk.steps);
	free(walk.is_waiting);
	return walk.steps;
}

uint64_t time_displaced(const struct run_threads *run, const struct path_step *steps)
{
	struct interval *running = NULL;
	uint64_t ns = 0;

	array_each(process, run->processes)
		array_each(thread, (*process)->threads)
			array_each(span, thread->spans)
				if (span->state == THREAD_RUNNING)
					arrput(running, ((struct interval){ span->start_ns,
									    span->end_ns, 0 }));
	intervals_unite(running);
	array_each(step, steps)
		if (step->kind == STEP_RUNNABLE)
			ns += step->end_ns - step->start_ns -
			      intervals_overlap(running, step->start_ns, step->end_ns);
	arrfree(running);
	return ns;
}
