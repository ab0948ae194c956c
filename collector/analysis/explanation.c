#include "collector/analysis/explanation.h"

#include "collector/analysis/cpu_slices.h"
#include "collector/analysis/delays.h"
#include "collector/analysis/image_events.h"
#include "collector/analysis/pieces.h"
#include "formats/model/cpu.h"

#include <sys/param.h>

struct tally {
	const struct trace_set *set;
	struct explanation *explanation;
	struct cause_key (*reduce)(struct cause_key); /* or NULL */
	struct cause *causes;			      /* a map */
	struct caller_tally callers;
	bool *is_counted; /* for each of the set's images: as a start */
	/* Of the current run. */
	struct cpu_slicer slicer;
	struct cause_key last_key;
	uint64_t wait, last_wait; /* 1 + the start of the one that is being charged, or 0 */
	size_t *touched;	  /* an array of the causes that it has had */
	struct piece_context context;
	struct loader_share *shares; /* an array, for charge_loader */
};

const char *time_state_name(enum time_state state)
{
	static const char *const names[STATE_COUNT] = { "cpu",	"kernel",   "disk",  "sleep",
							"wait", "runnable", "onset", "unknown" };

	return names[state];
}

enum inference {
	NOT_GUESSED,
	PLACE_GUESSED, /* only its module and function are */
	GUESSED,
};

static enum inference inference_of(const struct piece *piece, bool is_place_guessed)
{
	return piece->step->is_guess ? GUESSED : is_place_guessed ? PLACE_GUESSED : NOT_GUESSED;
}

static void charge(struct tally *tally, struct cause_key key, uint64_t ns, enum inference inference)
{
	struct cause *cause;

	if (!ns)
		return;
	key = tally->reduce ? tally->reduce(key) : key;
	cause = hmgetp_null(tally->causes, key);
	if (!cause) {
		hmputs(tally->causes, (struct cause){ .key = key });
		cause = hmgetp(tally->causes, key);
	}
	if (!cause->run_ns)
		arrput(tally->touched, (size_t)(cause - tally->causes));
	cause->run_ns += ns;
	cause->guessed_ns = saturating_add(cause->guessed_ns, inference != NOT_GUESSED ? ns : 0);
	cause->placed_ns = saturating_add(cause->placed_ns, inference == PLACE_GUESSED ? ns : 0);
	cause->count += tally->wait ? tally->wait != cause->last_wait
				    : memcmp(&key, &tally->last_key, sizeof(key)) != 0;
	cause->waits_begun +=
		tally->wait && tally->wait != cause->last_wait && tally->wait != tally->last_wait;
	cause->last_wait = tally->wait;
	tally->last_wait = tally->wait ?: tally->last_wait;
	tally->last_key = key;
}

static struct cause_key own_key(struct cause_key key)
{
	return (struct cause_key){ STATE_ONSET, key.phase, key.program, .mark = key.mark };
}

static struct cause_key key_of_slice(struct cause_key key, const struct cpu_slice *slice)
{
	const struct code_site *site = slice->site;
	const bool is_teardown = key.phase == TIME_PHASE_EXIT && (!site || slice->is_kernel);

	key.state = slice->is_kernel ? STATE_KERNEL : STATE_CPU;
	if (key.phase == TIME_PHASE_EXEC || is_teardown)
		key.state = STATE_KERNEL;
	if (key.phase == TIME_PHASE_EXEC || is_teardown || !site)
		return key;
	if (site->is_probe)
		return slice->is_guess ? key : own_key(key);
	/* A sample from just after a phase's end covers some of its time. */
	if ((key.phase == TIME_PHASE_LOADER && !site->loader_work) ||
	    (key.phase == TIME_PHASE_CONSTRUCTORS && site->outermost &&
	     !strcmp(site->outermost, "main")))
		return key;
	key.module = site->module;
	key.function = site->function;
	if (site->loader_work || slice->is_kernel || !site->function)
		key.action = site->loader_work ?: site->library_call;
	if (key.phase == TIME_PHASE_CONSTRUCTORS && !key.library)
		key.constructor = site->outermost;
	return key;
}

static void charge_call(struct tally *tally, const struct piece *piece)
{
	const struct thread_call *call = piece->call;
	struct cause_key key = piece->key;
	bool is_guess = false;

	if (call->function) {
		key.module = call->module;
		key.function = call->function;
	} else {
		const struct cpu_slice slice =
			cpu_slice_of_call(&tally->slicer, piece->step->thread, call);

		key = key_of_slice(key, &slice);
		is_guess = slice.is_guess && key.module;
	}
	key.state = STATE_KERNEL;
	key.action = call->name;
	key.subject = call->path;
	key.is_system_call = true;
	key.found_nothing = call->found_nothing;
	charge(tally, key, piece->end_ns - piece->start_ns, inference_of(piece, is_guess));
}

static void charge_loader(struct tally *tally, const struct piece *piece, struct cpu_slice slice)
{
	struct cause_key key = piece->key;

	if (slice.site && slice.site->is_probe && !slice.is_guess) {
		charge(tally, own_key(key), slice.ns, inference_of(piece, false));
		return;
	}
	key.state = slice.is_kernel ? STATE_KERNEL : STATE_CPU;
	loading_divide(&tally->context.loading, piece->loading, slice.site, slice.ns,
		       &tally->shares);
	array_each(share, tally->shares) {
		key.action = share->work;
		key.module = key.subject = key.library = share->library;
		charge(tally, key, share->ns,
		       share->is_estimated ? GUESSED : inference_of(piece, false));
	}
}

/* A sample may stand for a time in which many short constructors ran. */
static struct cause_key key_in_constructor(struct cause_key key, struct cpu_slice *slice,
					   const struct loading_stage *stage)
{
	if (!key.constructor || stage->end_ns - stage->start_ns < CPU_PERIOD_NS)
		slice->site = NULL;
	key = key_of_slice(key, slice);
	if (key.state != STATE_ONSET && !key.module) {
		key.module = key.library;
		key.function = key.constructor;
		slice->is_guess = false;
	}
	return key;
}

static bool is_plain_computing(const struct cause_key *key)
{
	return key->state == STATE_CPU && !key->import && !is_loader_work(key->action) &&
	       (key->phase == TIME_PHASE_MAIN || key->phase == TIME_PHASE_AFTER_MARK);
}

static void charge_running(struct tally *tally, const struct piece *piece)
{
	const struct loading_stage *stage = piece->loading.stages;
	const bool is_loader = stage && stage->work != STAGE_CONSTRUCTORS;

	if (piece->call && is_loader) {
		charge_loader(
			tally, piece,
			(struct cpu_slice){ piece->end_ns - piece->start_ns, .is_kernel = true });
		return;
	}
	if (piece->call) {
		charge_call(tally, piece);
		return;
	}
	for (uint64_t time_ns = piece->start_ns; time_ns < piece->end_ns;) {
		struct cpu_slice slice =
			cpu_slice_at(&tally->slicer, piece->step->thread, time_ns, piece->end_ns);

		/* That sample may be of a timed constructor which is yet to begin. */
		if (!stage && piece->key.phase == TIME_PHASE_CONSTRUCTORS &&
		    time_ns + slice.ns + CPU_PERIOD_NS > piece->loading.end_ns && slice.site &&
		    !slice.site->is_probe)
			slice.site = NULL;
		if (is_loader) {
			charge_loader(tally, piece, slice);
		} else {
			const struct cause_key key =
				stage ? key_in_constructor(piece->key, &slice, stage)
				      : key_of_slice(piece->key, &slice);

			charge(tally, key, slice.ns,
			       inference_of(piece, slice.is_guess && key.module));
			if (!stage && slice.site && is_plain_computing(&key))
				callers_charge(&tally->callers, key.program, key.module,
					       slice.site->trail, slice.ns);
		}
		time_ns += slice.ns;
	}
}

/* The kernel's numbers for these differ in each run, and tell a reader nothing. */
static const char *plain_subject(const char *subject)
{
	if (subject && !strncmp(subject, "pipe:[", strlen("pipe:[")))
		return "pipe";
	return subject && !strncmp(subject, "socket:[", strlen("socket:[")) ? "socket" : subject;
}

/* Of a wait that no look saw. One that short, on a file, is seldom for anything but its disk. */
static enum time_state state_of_unseen_wait(const struct thread_call *call, bool *is_guess)
{
	if (strstr(call->name, "nanosleep"))
		return STATE_SLEEP;
	if (!call->path || !strncmp(call->path, "/dev/", strlen("/dev/")) ||
	    !strcmp(call->name, "flock") || !strcmp(call->name, "fcntl"))
		return STATE_WAIT;
	*is_guess |= !strstr(call->name, "sync");
	return STATE_DISK;
}

static struct cause_key key_of_wait(const struct tally *tally, const struct piece *piece,
				    bool *is_guess)
{
	const struct seen_wait *wait = piece->step->wait;
	struct cause_key key = piece->key;
	struct code_site site;

	key.state = piece->kind == STEP_DISK	? STATE_DISK
		    : piece->kind == STEP_SLEEP ? STATE_SLEEP
						: STATE_WAIT;
	key.script = tally->context.script;
	if (!wait && piece->call) {
		key.action = piece->call->name;
		key.subject = piece->call->path;
		if (key.state == STATE_WAIT)
			key.state = state_of_unseen_wait(piece->call, is_guess);
	}
	/* A flush also waits for the file system's locks and threads. */
	if (piece->call && strstr(piece->call->name, "sync"))
		key.state = STATE_DISK;
	if (!wait)
		return key;
	site = site_of_stack(tally->set, wait_stack(&piece->step->thread->process->history, wait),
			     true);
	if (site.is_probe && key.state != STATE_DISK && wait->facts.waker != WAKER_CHILD)
		return own_key(key);
	key.module = site.module;
	key.function = site.function;
	*is_guess |= site.is_guess;
	key.action = trace_text(tally->set, wait->facts.call);
	key.subject = plain_subject(trace_text(tally->set, wait->facts.subject));
	return key;
}

/* A call is one wait, however often the thread left the processor in it. */
static uint64_t wait_of(const struct piece *piece)
{
	if (piece->kind != STEP_DISK && piece->kind != STEP_SLEEP && piece->kind != STEP_WAIT)
		return 0;
	return 1 + (piece->call ? piece->call->start_ns : piece->step->span->start_ns);
}

static void charge_piece(struct tally *tally, struct piece piece)
{
	const enum step_kind kind = piece.kind;
	const bool is_set_up = piece.is_injection ||
			       (piece.key.import && !strcmp(piece.key.import, IMPORT_OF_PROBE));
	const uint64_t own_ns = is_set_up ? piece.end_ns - piece.start_ns
					  : intervals_overlap(tally->context.own_waits,
							      piece.start_ns, piece.end_ns);
	struct cause_key key = piece.key;
	bool is_guess = false;

	tally->wait = wait_of(&piece);
	charge(tally, own_key(key), own_ns, NOT_GUESSED);
	piece.start_ns += own_ns;
	if (kind == STEP_RUNNING) {
		charge_running(tally, &piece);
		return;
	}
	if (kind == STEP_TEARDOWN)
		key = (struct cause_key){ STATE_KERNEL, TIME_PHASE_EXIT, .program = key.program };
	else if (kind == STEP_RUNNABLE || kind == STEP_UNKNOWN)
		key.state = kind == STEP_RUNNABLE ? STATE_RUNNABLE : STATE_UNKNOWN;
	else
		key = key_of_wait(tally, &piece, &is_guess);
	charge(tally, key, piece.end_ns - piece.start_ns,
	       is_guess ? GUESSED : inference_of(&piece, false));
}

static void count_start(struct tally *tally, const struct trace_image *image)
{
	struct explanation *explanation = tally->explanation;
	const char *program = trace_text(tally->set, image->exe);
	const uint64_t count = hmget(explanation->starts, program) + 1;

	if (image->origin != ORIGIN_EXEC || tally->is_counted[image - tally->set->images])
		return;
	tally->is_counted[image - tally->set->images] = true;
	hmput(explanation->starts, program, count);
	explanation->started_on_path++;
}

static void take_step(struct tally *tally, const struct path_step *step)
{
	const struct run_process *process = step->thread->process;
	struct path_link **path = &tally->explanation->path;

	if (step->start_ns && *path && arrlast(*path).thread == step->thread->id)
		arrlast(*path).end_ns = step->end_ns;
	else
		arrput(*path,
		       ((struct path_link){ process->images[0]->run, process->pid, step->thread->id,
					    step->start_ns, step->end_ns }));
	for (uint64_t time_ns = step->start_ns; time_ns < step->end_ns;) {
		const struct trace_image *earlier = tally->context.image;
		struct piece piece = { step, step->kind, .start_ns = time_ns,
				       .end_ns = step->end_ns };

		piece_place(&tally->context, &piece);
		if (tally->context.image != earlier)
			count_start(tally, tally->context.image);
		charge_piece(tally, piece);
		time_ns = piece.end_ns;
	}
}

static int earliest_mark_first(const void *left, const void *right)
{
	return COMPARE(((const struct trace_mark *)left)->time_ns,
		       ((const struct trace_mark *)right)->time_ns);
}

static void take_notes(struct tally *tally, const struct trace_image *image)
{
	struct explanation *explanation = tally->explanation;

	array_each(note, image->notes) {
		const char *code = trace_reason_code(tally->set, note->reason) ?: "";

		if (!strcmp(code, SAMPLES_LOST_CODE))
			explanation->lost_samples =
				saturating_add(explanation->lost_samples, note->count);
		else if (!strcmp(code, SWITCHES_LOST_CODE))
			explanation->lost_records =
				saturating_add(explanation->lost_records, note->count);
		else if (!strcmp(code, SWITCHES_REFUSED_CODE) || !strcmp(code, FAULTS_REFUSED_CODE))
			explanation->refusal = trace_text(tally->set, note->reason);
		else if (!strcmp(code, CHILDREN_UNSEEN_CODE))
			explanation->may_lack_processes = true;
	}
}

static void count_run(struct tally *tally, const struct run_threads *threads)
{
	const struct trace_image *last = arrlast(threads->processes[0]->images);
	const struct trace_run *run = &tally->set->runs[last->run];
	struct explanation *explanation = tally->explanation;

	explanation->command = explanation->runs++ ? explanation->command : run->arguments;
	explanation->has_several_commands |= run->arguments != explanation->command;
	explanation->processes += arrlenu(threads->processes);
	explanation->failed_runs += run->flags & TRACE_FELL_SHORT ||
				    (!(run->flags & TRACE_REACHED_GOAL) && image_has_failed(last));
	explanation->cold_runs += !!(run->flags & (TRACE_COLD | TRACE_PARTLY_COLD));
	explanation->polled_runs += threads->is_polled;
	explanation->unsampled_runs += !(run->flags & TRACE_CPU);
}

/* Until the end, the variances hold sums of squares. */
static void close_run(struct tally *tally)
{
	double wall_ns = 0;

	array_each(index, tally->touched) {
		struct cause *cause = &tally->causes[*index];

		cause->ns = saturating_add(cause->ns, cause->run_ns);
		cause->variance += (double)cause->run_ns * (double)cause->run_ns;
		wall_ns += (double)cause->run_ns;
		cause->run_ns = 0;
		cause->last_wait = 0;
	}
	tally->explanation->wall_variance += wall_ns * wall_ns;
	tally->last_key = (struct cause_key){ .state = STATE_COUNT };
	tally->last_wait = 0;
	array_clear(tally->touched);
	array_clear(tally->context.marks);
}

/* Only the processes that the path is amid hold their calls and samples. */
static void take_steps(struct tally *tally, const struct path_step *steps, size_t thread_count)
{
	struct {
		const struct path_step *first, *last;
	} *of_process = memory_zeroed(thread_count, sizeof(*of_process));

	array_each(step, steps) {
		const size_t number = step->thread->process->threads->number;

		of_process[number].first = of_process[number].first ?: step;
		of_process[number].last = step;
	}
	array_each(step, steps) {
		const struct run_process *process = step->thread->process;

		if (step == of_process[process->threads->number].first)
			cpu_slicer_open(&tally->slicer, process);
		take_step(tally, step);
		if (step == of_process[process->threads->number].last)
			cpu_slicer_close(&tally->slicer, process);
	}
	free(of_process);
}

static void take_run(struct tally *tally, const struct trace_image *images, size_t count)
{
	struct run_threads threads = run_threads_build(images, count);
	struct path_step *steps;

	for (const struct trace_image *image = images; image < images + count; image++) {
		take_notes(tally, image);
		array_each(mark, image->marks)
			arrput(tally->context.marks, *mark);
	}
	array_sort(tally->context.marks, earliest_mark_first);
	/* A run may be over before the first look. */
	threads.is_polled |=
		threads.processes[0]->threads->is_unseen && tally->explanation->refusal;
	thread_calls_add(tally->set, &threads);
	steps = critical_path(tally->set, &threads);
	tally->slicer = cpu_slicer_new(tally->set, &threads, &tally->callers);
	take_steps(tally, steps, threads.thread_count);
	callers_end_run(&tally->callers);
	tally->explanation->displaced_ns =
		saturating_add(tally->explanation->displaced_ns, time_displaced(&threads, steps));
	count_run(tally, &threads);
	close_run(tally);
	cpu_slicer_free(&tally->slicer);
	arrfree(steps);
	run_threads_free(&threads);
}

static int largest_first(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(b->ns, a->ns) ?: COMPARE(a->run_ns, b->run_ns);
}

static double variance_of(double squares, uint64_t mean, uint64_t runs)
{
	const double spread = squares - (double)runs * (double)mean * (double)mean;

	return runs > 1 && spread > 0 ? spread / (double)(runs - 1) : 0;
}

static void take_means(struct explanation *explanation, struct cause *causes)
{
	const uint64_t runs = explanation->runs;

	for (size_t index = 0; index < hmlenu(causes); index++) {
		struct cause cause = causes[index];

		cause.ns /= runs;
		cause.guessed_ns /= runs;
		cause.placed_ns /= runs;
		cause.count = howmany(cause.count, runs);
		cause.variance = variance_of(cause.variance, cause.ns, runs);
		cause.run_ns = index; /* keeps equal ones in the order of their first time */
		explanation->by_state[cause.key.state] += cause.ns;
		explanation->wall_ns += cause.ns;
		if (cause.ns)
			arrput(explanation->causes, cause);
	}
	array_sort(explanation->causes, largest_first);
	explanation->wall_variance =
		variance_of(explanation->wall_variance, explanation->wall_ns, runs);
	explanation->displaced_ns =
		MIN(explanation->displaced_ns / runs, explanation->by_state[STATE_RUNNABLE]);
	for (size_t index = 0; index < hmlenu(explanation->starts); index++)
		explanation->starts[index].value = howmany(explanation->starts[index].value, runs);
	explanation->processes = howmany(explanation->processes, runs);
	explanation->started_on_path = howmany(explanation->started_on_path, runs);
}

struct explanation explain_time_by(const struct trace_set *set,
				   struct cause_key (*reduce)(struct cause_key))
{
	struct explanation explanation = { 0 };
	struct tally tally = { set,
			       &explanation,
			       reduce,
			       .last_key.state = STATE_COUNT,
			       .context.set = set,
			       .is_counted = memory_zeroed(arrlenu(set->images), sizeof(bool)) };
	const struct trace_image *images = set->images;

	for (size_t first = 0, end = 0; first < arrlenu(images); first = end) {
		while (end < arrlenu(images) && images[end].run == images[first].run)
			end++;
		/* A sample of a batch may have kept a child without the command that started it. */
		if (set->runs[images[first].run].flags & TRACE_WAITS && !images[first].start_ns)
			take_run(&tally, &images[first], end - first);
		else
			explanation.other_runs++;
	}
	if (explanation.runs)
		take_means(&explanation, tally.causes);
	explanation.callers = callers_choose(&tally.callers, explanation.runs);
	free(tally.is_counted);
	hmfree(tally.causes);
	arrfree(tally.touched);
	piece_context_free(&tally.context);
	arrfree(tally.shares);
	return explanation;
}

struct explanation explain_time(const struct trace_set *set)
{
	return explain_time_by(set, NULL);
}

void explanation_free(struct explanation *explanation)
{
	arrfree(explanation->causes);
	arrfree(explanation->path);
	hmfree(explanation->starts);
	hmfree(explanation->callers);
}
