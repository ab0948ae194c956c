#include "collector/analysis/wakers.h"

#include "collector/analysis/code_sites.h"
#include "collector/analysis/thread_calls.h"
#include "formats/base/clock.h"
#include "formats/base/search.h"
#include "shm/os/base_name.h"

#include <sys/param.h>

#define NOT_A_WAKER UINT64_MAX
/* How far a time may be off without perf events. */
#define POLLING_ERROR MILLISECOND
/* How long a woken thread may wait for a processor before a look notices that. */
#define WAKE_UP_TIME (3 * MILLISECOND)
/* A thread that works on steadily is less likely the waker than one that starts or stops nearby. */
#define STEADY_DISTANCE (5 * MILLISECOND)
/* A wait that is longer than this is seldom missed by the looks. */
#define SHORT_WAIT (4 * MILLISECOND)
/* For how long a thread is taken to stay with one file. It stays longer with a partner. */
#define LENDING_TIME (10 * MILLISECOND)

enum {
	/* A thread's own work between arming its timer and leaving the processor. */
	TIMEOUT_SLACK_NS = 200000,
	/* How many looks in a row a loaded machine may delay. */
	STARVED_LOOKS = 30,
	/* These bound the search for one wait. */
	NEARBY_SPANS = 16,
	LENDING_SPANS = 128,
	NEARBY_TURNS = 64,
	MAX_ANCESTORS = 64,
};

struct search {
	struct run_threads *run;
	const struct run_thread *waiter;
	const struct wait_facts *facts;
	uint64_t start_ns, end_ns, error_ns;
	/* The best so far. */
	struct run_thread *waker;
	uint64_t distance_ns, woken_ns;
	bool has_rivals;
	uint64_t first_birth_ns; /* of the candidates, other than the command's main thread */
};

static uint64_t distance(uint64_t first, uint64_t second)
{
	return first > second ? first - second : second - first;
}

static uint64_t running_between(const struct thread_span *span, uint64_t start_ns, uint64_t end_ns)
{
	start_ns = MAX(start_ns, span->start_ns);
	end_ns = MIN(end_ns, span->end_ns);
	return span->state == THREAD_RUNNING && start_ns < end_ns ? end_ns - start_ns : 0;
}

/*
 * How long the thread ran between that time and the nearer end of the stretch of activity that has
 * the span, or STEADY_DISTANCE. To be ended along with its process is no sign of anything.
 */
static uint64_t distance_to_turn(const struct run_thread *thread, const struct thread_span *span,
				 uint64_t time_ns)
{
	const struct thread_span *first = span, *last = span, *final = &arrlast(thread->spans);
	uint64_t before_ns = running_between(span, 0, time_ns);
	uint64_t after_ns = running_between(span, time_ns, UINT64_MAX);

	while (first > thread->spans && span_is_active(first - 1) && span - first < NEARBY_SPANS)
		before_ns += running_between(--first, 0, time_ns);
	while (last < final && span_is_active(last + 1) && last - span < NEARBY_SPANS)
		after_ns += running_between(++last, time_ns, UINT64_MAX);
	if (last - span == NEARBY_SPANS || (last == final && thread != thread->process->threads &&
					    last->end_ns >= thread->process->exit_call_ns))
		after_ns = STEADY_DISTANCE;
	return MIN(span - first < NEARBY_SPANS ? before_ns : STEADY_DISTANCE,
		   MIN(after_ns, STEADY_DISTANCE));
}

/* The last span before that time in which the thread did something, or NULL. */
static const struct thread_span *last_activity(const struct run_thread *thread, uint64_t time_ns)
{
	const struct thread_span *span = thread_span_before(thread, time_ns);

	/* One that has been woken and not run since cannot have done anything. */
	while (span->state != THREAD_RUNNING || span->start_ns >= time_ns) {
		if (span == thread->spans)
			return NULL;
		span--;
	}
	return span;
}

static void consider(struct search *search, struct run_thread *thread)
{
	const struct thread_span *span = last_activity(thread, search->end_ns + search->error_ns);
	const uint64_t patience_ns = MAX(WAKE_UP_TIME, (search->end_ns - search->start_ns) / 8);
	uint64_t active_ns, distance_ns;

	if (thread == search->waiter || thread == search->waker || !span)
		return;
	active_ns = span->end_ns;
	/* A waker is often preempted by the thread that it wakes. */
	if (span < &arrlast(thread->spans) && span[1].state == THREAD_RUNNABLE &&
	    search->end_ns < active_ns + patience_ns)
		active_ns = span[1].end_ns;
	/* A process's pipes and locks are released in its teardown. */
	if (active_ns == thread->process->exit_ns)
		active_ns = thread->process->end_ns;
	if (active_ns + search->error_ns < search->start_ns ||
	    active_ns + patience_ns < search->end_ns)
		return;
	distance_ns = active_ns < search->end_ns ? search->end_ns - active_ns
						 : distance_to_turn(thread, span, search->end_ns);
	/* Between equals, the one that has had a processor more lately. */
	if (active_ns >= search->end_ns)
		distance_ns += (search->end_ns - MIN(span->end_ns, search->end_ns)) / 4;
	if (thread->number)
		search->first_birth_ns = MIN(search->first_birth_ns, thread_start(thread));
	search->has_rivals |= search->waker != NULL;
	if (distance_ns >= search->distance_ns)
		return;
	search->waker = thread;
	search->distance_ns = distance_ns;
	search->woken_ns = MIN(active_ns, search->end_ns);
}

static bool is_in_scope(const struct search *search, const struct run_thread *thread)
{
	const struct run_process *process = thread->process;
	const struct wait_facts *facts = search->facts;

	if (facts->waker == WAKER_THREAD)
		return process == search->waiter->process;
	for (int step = 0; process && step < MAX_ANCESTORS; step++, process = process->parent)
		for (size_t index = 0; index < facts->partner_count; index++)
			if (facts->partners[index] == process->pid)
				return true;
	return !facts->partner_count;
}

static void consider_nearby_turns(struct search *search)
{
	const struct thread_turn *turns = search->run->turns;
	const size_t count = arrlenu(turns);
	const size_t middle = partition_point(turn, turns, count, turn->time_ns < search->end_ns);

	for (size_t index = middle - MIN(middle, NEARBY_TURNS);
	     index < MIN(count, middle + NEARBY_TURNS); index++)
		if (distance(turns[index].time_ns, search->end_ns) < STEADY_DISTANCE &&
		    is_in_scope(search, turns[index].thread))
			consider(search, turns[index].thread);
}

static struct run_thread *partner_of(const struct search *search, size_t index)
{
	return run_threads_find(search->run, search->facts->partners[index], search->end_ns);
}

/* It was not seen to be active: it may be waiting in turn, or the looks have missed it. */
static void settle_for(struct search *search, struct run_thread *thread)
{
	if (search->waker || !thread || thread_end(thread) + search->error_ns < search->end_ns)
		return;
	search->waker = thread;
	search->woken_ns = search->end_ns;
	search->has_rivals = true;
}

static void search_threads(struct search *search)
{
	struct run_thread *owner = search->facts->partner_count ? partner_of(search, 0) : NULL;

	if (owner)
		consider(search, owner);
	if (search->run->is_polled)
		settle_for(search, owner);
	if (search->waker)
		return;
	array_each(thread, search->waiter->process->threads)
		consider(search, thread);
}

static void search_partners(struct search *search)
{
	struct run_thread *other = NULL;

	for (size_t index = 0; index < search->facts->partner_count; index++) {
		struct run_thread *partner = partner_of(search, index);

		if (!partner)
			continue;
		other = partner->process == search->waiter->process ? other : partner;
		array_each(thread, partner->process->threads)
			consider(search, thread);
	}
	consider_nearby_turns(search);
	settle_for(search, other);
}

/* Where the looks cannot tell, a child that was killed is taken to have been so after the wait. */
static uint64_t doubt_of_exit(const struct search *search, const struct run_process *child)
{
	return arrlast(child->images)->end == END_SIGNAL ? search->error_ns * STARVED_LOOKS : 0;
}

static bool may_have_ended_wait(const struct search *search, const struct run_process *child,
				bool is_sure)
{
	/* A call that is not for a child has a likelier end. */
	if (search->facts && !is_sure && doubt_of_exit(search, child))
		return false;
	return thread_start(child->threads) < search->end_ns &&
	       arrlast(child->images)->end != END_RUNNING &&
	       child->exit_call_ns <= search->waiter->process->exit_call_ns + search->error_ns &&
	       child->end_ns + search->error_ns >= search->start_ns &&
	       (is_sure || child->end_ns + WAKE_UP_TIME >= search->end_ns);
}

static uint64_t distance_to_exit(const struct search *search, const struct run_process *child)
{
	return distance(child->exit_ns, search->end_ns) + doubt_of_exit(search, child);
}

/* The child whose end lies nearest to that of the wait. Only an estimate can lie after it. */
static struct run_thread *find_ended_child(const struct search *search, bool is_sure)
{
	struct run_process **children = search->waiter->process->children_by_exit, *best = NULL;
	const uint64_t latest_ns =
		search->end_ns + search->error_ns * (is_sure ? STARVED_LOOKS : 1);
	const size_t passed =
		partition_point(child, children, arrlenu(children), (*child)->exit_ns <= latest_ns);

	for (size_t index = passed; index-- && passed - index <= NEARBY_TURNS;)
		if (may_have_ended_wait(search, children[index], is_sure) &&
		    (!best ||
		     distance_to_exit(search, children[index]) < distance_to_exit(search, best)))
			best = children[index];
	return best ? last_thread_of(best) : NULL;
}

/* The child that the call names, unless the wait ended otherwise. */
static struct run_thread *find_named_child(const struct search *search)
{
	const struct run_thread *child =
		search->facts->partner_count ? partner_of(search, 0) : NULL;

	return child && child->process->parent == search->waiter->process &&
			       thread_start(child) < search->end_ns &&
			       child->process->exit_ns <=
				       search->end_ns + search->error_ns * STARVED_LOOKS
		       ? last_thread_of(child->process)
		       : NULL;
}

/* A vfork waits for the child that it has just made to exec. */
static struct run_thread *find_new_child(const struct search *search)
{
	struct run_process **children = search->waiter->process->children_by_start;
	const size_t passed = partition_point(child, children, arrlenu(children),
					      thread_start((*child)->threads) <=
						      search->start_ns + search->error_ns);
	struct run_thread *child = passed ? children[passed - 1]->threads : NULL;
	const struct thread_span *before = thread_span_before(search->waiter, search->start_ns);

	while (before > search->waiter->spans && span_is_active(before - 1) &&
	       search->start_ns - before->start_ns < SHORT_WAIT)
		before--;
	return child && thread_start(child) + search->error_ns >= before->start_ns &&
			       thread_start(child) + SHORT_WAIT >= search->start_ns &&
			       child->process->end_ns >= search->end_ns
		       ? child
		       : NULL;
}

static bool has_call(const struct trace_set *set, const struct seen_wait *seen, const char *start)
{
	const char *call = seen ? trace_text(set, seen->facts.call) : NULL;

	return call && !strncmp(call, start, strlen(start));
}

/* The nearest short wait that was seen in the same call: such waits tend to come in series. */
static const struct seen_wait *borrow_facts(const struct trace_set *set,
					    const struct run_thread *thread,
					    const struct thread_span *span)
{
	const ptrdiff_t place = span - thread->spans;
	const struct thread_call *call = thread_call_of_wait(thread, span->start_ns, span->end_ns);

	for (ptrdiff_t step = 2;
	     span->end_ns - span->start_ns < SHORT_WAIT && step < 2 * LENDING_SPANS; step++) {
		const ptrdiff_t index = place + (step % 2 ? step / 2 : -step / 2);
		const struct thread_span *other =
			index >= 0 && index < arrlen(thread->spans) ? &thread->spans[index] : NULL;
		const struct seen_wait *seen =
			other ? span_wait(&thread->process->history, other) : NULL;

		if (seen && (!call || has_call(set, seen, call->name)) &&
		    other->end_ns - other->start_ns < SHORT_WAIT &&
		    (seen->facts.partner_count ||
		     distance(other->start_ns, span->start_ns) < LENDING_TIME) &&
		    seen->facts.waker != WAKER_CHILD && !has_call(set, seen, CALL_PAGE_FAULT))
			return seen;
	}
	return NULL;
}

static void find_child(const struct trace_set *set, struct search *search,
		       struct wait_verdict *verdict)
{
	const struct seen_wait *seen = verdict->seen;
	const bool is_sure = seen && seen->facts.waker == WAKER_CHILD;
	const bool is_vfork = has_call(set, seen, "vfork") || has_call(set, seen, "clone");

	/* The signal of a child's end interrupts any call. */
	if (seen && (seen->facts.waker == WAKER_THREAD || seen->facts.waker == WAKER_PARTNER))
		return;
	search->facts = seen ? &seen->facts : NULL;
	verdict->waker = is_vfork  ? find_new_child(search)
			 : is_sure ? find_named_child(search)
				   : NULL;
	verdict->waker = verdict->waker ?: find_ended_child(search, is_sure);
	verdict->is_child_end = verdict->waker && !is_vfork;
	if (!seen && !verdict->waker)
		verdict->waker = find_new_child(search);
	verdict->is_guess |= verdict->waker && !is_sure;
	verdict->woken_ns = search->end_ns;
}

/* As a server tells its starter that it is ready. A signal's target is not recorded. */
static void find_signaller(const struct trace_set *set, const struct search *search,
			   struct wait_verdict *verdict)
{
	const struct thread_turn *signals = search->run->signals;
	const uint64_t patience_ns = MAX(WAKE_UP_TIME, (search->end_ns - search->start_ns) / 8);
	const size_t passed = partition_point(signal, signals, arrlenu(signals),
					      signal->time_ns <= search->end_ns + search->error_ns);
	const struct thread_turn *last = passed ? &signals[passed - 1] : NULL;

	if (!last || last->thread == search->waiter || last->time_ns < search->start_ns ||
	    last->time_ns + patience_ns < search->end_ns ||
	    !(has_call(set, verdict->seen, "pause") || has_call(set, verdict->seen, "rt_sig")))
		return;
	if (verdict->waker && verdict->waker->process->end_ns + WAKE_UP_TIME > last->time_ns)
		return;
	verdict->waker = last->thread;
	verdict->is_child_end = false;
	verdict->woken_ns = MIN(last->time_ns, search->end_ns);
	verdict->is_guess = true;
}

static void find_other_waker(struct search *search, struct wait_verdict *verdict)
{
	static const struct wait_facts unknown = { .waker = WAKER_ANYONE };

	search->facts = verdict->seen ? &verdict->seen->facts : &unknown;
	if (search->facts->waker == WAKER_THREAD)
		search_threads(search);
	else if (search->facts->waker == WAKER_PARTNER)
		search_partners(search);
	else if (search->facts->waker == WAKER_ANYONE)
		consider_nearby_turns(search);
	verdict->waker = search->waker;
	verdict->woken_ns = search->woken_ns;
	verdict->is_guess |=
		search->waker && (search->has_rivals || search->facts->waker == WAKER_ANYONE);
}

/* CPython's only timed wait on a condition. Its timeout just asks the holder to hand over. */
static bool is_for_interpreter_lock(const struct trace_set *set, const struct run_thread *waiter,
				    const struct seen_wait *seen)
{
	const struct code_site site =
		site_of_stack(set, wait_stack(&waiter->process->history, seen), true);
	const char *module = base_name(site.module ?: "");

	return site.library_call && strstr(site.library_call, "pthread_cond_timedwait") &&
	       (!strncmp(module, "python", strlen("python")) ||
		!strncmp(module, "libpython", strlen("libpython")));
}

struct wait_verdict judge_wait(const struct trace_set *set, struct run_threads *run,
			       const struct run_thread *waiter, const struct thread_span *span,
			       uint64_t end_ns)
{
	struct wait_verdict verdict = { span_wait(&waiter->process->history, span),
					.state = span->state };
	struct search search = { run,
				 waiter,
				 .start_ns = span->start_ns,
				 .end_ns = end_ns,
				 .error_ns = run->is_polled ? POLLING_ERROR : 0,
				 .distance_ns = NOT_A_WAKER };
	const uint64_t timeout_ns = verdict.seen ? verdict.seen->facts.timeout_ns : 0;

	if (timeout_ns && verdict.state == THREAD_BLOCKED &&
	    span->end_ns - span->start_ns + TIMEOUT_SLACK_NS + 2 * search.error_ns >= timeout_ns &&
	    !is_for_interpreter_lock(set, waiter, verdict.seen))
		verdict.state = THREAD_SLEEPING;
	if (verdict.state != THREAD_BLOCKED)
		return verdict;
	find_child(set, &search, &verdict);
	find_signaller(set, &search, &verdict);
	if (verdict.waker)
		return verdict;
	if (!verdict.seen && (verdict.seen = borrow_facts(set, waiter, span))) {
		verdict.state = verdict.seen->facts.state;
		verdict.is_guess = true;
	}
	if (verdict.state == THREAD_BLOCKED)
		find_other_waker(&search, &verdict);
	return verdict;
}

bool is_retried(const struct trace_set *set, const struct run_thread *waiter,
		const struct seen_wait *first, const struct seen_wait *next)
{
	const struct trace_frame *frames = waiter->process->history.frames;

	if (!has_call(set, first, "futex") || !has_call(set, next, "futex") || !first->depth ||
	    first->depth != next->depth)
		return false;
	for (size_t index = 0; index < first->depth; index++) {
		const struct trace_frame *a = &frames[first->first_frame + index];
		const struct trace_frame *b = &frames[next->first_frame + index];

		if (a->area != b->area || a->address != b->address)
			return false;
	}
	return true;
}

static bool has_signalled(const struct run_threads *run, const struct run_thread *thread,
			  uint64_t start_ns, uint64_t end_ns)
{
	const struct thread_turn *signals = run->signals;
	const size_t count = arrlenu(signals);
	const size_t first = partition_point(signal, signals, count, signal->time_ns < start_ns);

	for (size_t index = first; index < MIN(count, first + NEARBY_TURNS); index++)
		if (signals[index].thread == thread && signals[index].time_ns < end_ns)
			return true;
	return false;
}

bool was_awaited_earlier(const struct run_threads *run, const struct run_thread *waiter,
			 const struct run_thread *child, uint64_t time_ns)
{
	const struct thread_span *span =
		thread_span_before(child, time_ns - MIN(time_ns, POLLING_ERROR));
	const uint64_t exit_ns = child->process->exit_ns;

	if (thread_start(child->process->threads) >= time_ns ||
	    arrlast(child->process->images)->end == END_SIGNAL ||
	    exit_ns <= time_ns + (run->is_polled ? WAKE_UP_TIME : 0) ||
	    has_signalled(run, waiter, time_ns, exit_ns))
		return false;
	/* One that wakes just then was waiting for the other child, or was told to end. */
	return span_is_active(span) || span->end_ns > time_ns + WAKE_UP_TIME;
}

struct run_thread *thread_at_work(struct run_process *process, uint64_t time_ns)
{
	const struct thread_span *span = thread_span_before(process->threads, time_ns);
	struct run_thread *best = process->threads;
	uint64_t best_ns = 0;

	/* The looks may have missed that the main thread woke. If not, its wait is followed. */
	if (span->end_ns >= time_ns &&
	    (span_is_active(span) || (process->history.is_polled && span->state != THREAD_BLOCKED)))
		return best;
	array_each(thread, process->threads) {
		span = last_activity(thread, time_ns);
		if (span && MIN(span->end_ns, time_ns) > best_ns) {
			best = thread;
			best_ns = MIN(span->end_ns, time_ns);
		}
	}
	return best;
}

struct run_thread *last_thread_of(struct run_process *process)
{
	if (process->history.is_polled && thread_end(process->threads) >= process->exit_call_ns)
		return process->threads;
	return thread_at_work(process, process->exit_call_ns);
}

struct run_thread *find_writer(struct run_threads *run, uint64_t seen_ns, uint64_t *guessed_from_ns)
{
	struct search search = { run, .end_ns = seen_ns, .distance_ns = NOT_A_WAKER,
				 .first_birth_ns = seen_ns };

	array_each(process, run->processes)
		array_each(thread, (*process)->threads)
			if (thread_end(thread) + WAKE_UP_TIME >= seen_ns)
				consider(&search, thread);
	*guessed_from_ns = search.has_rivals ? search.first_birth_ns : seen_ns;
	return search.waker ?: run->processes[0]->threads;
}
