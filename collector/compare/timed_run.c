#include "collector/compare/timed_run.h"

#include "collector/cold/prefetch_readers.h"
#include "collector/launch/signal_relay.h"
#include "collector/rings/mark_watch.h"
#include "formats/base/containers.h"
#include "shm/exec/environment.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* How often to look for a mark. It has its own time, so a delay adds only to the other figures. */
#define RING_INTERVAL MILLISECOND
#define IDLE_INTERVAL (100 * MILLISECOND)

struct measurement {
	int parent; /* onset */
	const struct timed_run *run;
	struct timed_outcome *outcome;
	struct event_loop *loop;
	struct signal_relay relay;
	struct mark_watch marks;
	struct supervisor supervisor;
	int null_fd, counter;
	int pid; /* 0 once the command itself has ended */
	bool has_children;
	bool has_figures;
	bool has_hidden_peaks; /* of processes that had ended, and whose parents had not */
	uint64_t start_ns, exit_ns;
	double own_peak_bytes;
	double ended[FIGURE_COUNT]; /* what the reaped processes used */
};

/* Returns whether any process had ended. */
static bool reap(struct measurement *measurement)
{
	for (bool has_reaped = false;; has_reaped = true) {
		const uint64_t now_ns = monotonic_ns();
		struct rusage usage;
		int status;
		const int pid = wait4(-1, &status, WNOHANG, &usage);

		measurement->has_children = pid >= 0;
		if (pid <= 0)
			return has_reaped;
		usage_add_ended(measurement->ended, &usage);
		if (pid == measurement->pid) {
			measurement->pid = 0;
			measurement->exit_ns = now_ns;
			measurement->outcome->status = status;
		}
	}
}

static void on_signal(void *context, const struct caught_signal *signal)
{
	struct measurement *measurement = context;

	/* SIGTERM also tells of onset's death, which counts even where the signal is ignored. */
	if (signal->is_fatal || (signal->number == SIGTERM && getppid() != measurement->parent))
		measurement->outcome->stop_signal = signal->number;
	reap(measurement);
}

static bool owns(void *context, const struct process_stat *process)
{
	(void)context;
	return is_own_child(process);
}

static bool is_descendant(int pid)
{
	while (pid > 1 && pid != getpid())
		pid = process_parent(pid);
	return pid == getpid();
}

static uint64_t end_time(const struct measurement *measurement)
{
	const struct supervisor *supervisor = &measurement->supervisor;

	if (supervisor->ending == ENDED_AT_GOAL)
		return earlier_of(measurement->marks.seen_ns, supervisor->output.report.seen_ns);
	return supervisor->ending == ENDED_BY_ITSELF ? measurement->exit_ns
						     : supervisor->noticed_ns;
}

static void take_figures(struct measurement *measurement)
{
	double *figures = measurement->outcome->measured.figures;
	const uint64_t end_ns = end_time(measurement);
	const uint64_t wall_ns =
		end_ns > measurement->start_ns ? end_ns - measurement->start_ns : 1;

	memcpy(figures, measurement->ended, sizeof(measurement->ended));
	figures[FIGURE_WALL] = (double)wall_ns / SECOND;
	figures[FIGURE_INSTRUCTIONS] = counter_read(measurement->counter);
	/* A peak that is no higher than this process's own may only have been inherited from it. */
	if (figures[FIGURE_PEAK_BYTES] <= measurement->own_peak_bytes)
		figures[FIGURE_PEAK_BYTES] = 0;
	array_each(member, measurement->supervisor.tree.members)
		usage_add_live(figures, member);
	/* A kernel without this file counts no reads. */
	if (access("/proc/self/io", F_OK))
		figures[FIGURE_READ_BYTES] = NAN;
	measurement->has_figures = true;
}

/* Takes the figures while the processes are suspended, so that their shutdown is not in them. */
static void freeze_and_measure(void *context, struct tree_stop *tree)
{
	struct measurement *measurement = context;
	const int marking_pid = measurement->marks.marking_pid;

	if (measurement->pid)
		tree_stop_hold(tree, measurement->pid);
	/* The session may have been passed to a process that the run did not start. */
	if (marking_pid != measurement->pid && is_descendant(marking_pid))
		tree_stop_hold(tree, marking_pid);
	/* A child that has just ended gives its exact figures only to a wait. */
	do
		tree_stop_freeze(tree);
	while (reap(measurement));
	take_figures(measurement);
	array_each(member, tree->members)
		measurement->has_hidden_peaks |=
			member->children_minor_faults || member->state == 'Z';
}

static int open_parts(struct measurement *measurement, struct error *error)
{
	const struct timed_run *run = measurement->run;
	const struct supervisor_setup setup = { .limits = run->limits,
						.passes_output_on = run->shows_output,
						.stops_leftovers = goal_is_set(&run->limits.goal),
						.sees_all = true,
						.owner = { owns, .context = measurement },
						.freeze = freeze_and_measure };
	int result = signal_relay_open(&measurement->relay, error);

	if (result)
		return result;
	/* If onset is killed, the run is still stopped. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	measurement->null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	measurement->loop = epoll_loop_new();
	if (measurement->null_fd < 0 || !measurement->loop)
		return error_set(error, errno, "cannot set up a run: %s. Check `ulimit -n`.",
				 strerror(errno));
	signal_relay_watch(&measurement->relay, measurement->loop, on_signal, measurement);
	result = supervisor_open(&measurement->supervisor, measurement->loop, &setup, error)
			 ?: mark_watch_open(&measurement->marks, measurement->loop,
					    run->limits.goal.mark, error);
	measurement->counter = counter_open(run->counted);
	return result;
}

static int start(struct measurement *measurement, struct error *error)
{
	const struct timed_run *run = measurement->run;
	const int *watched = measurement->supervisor.output.streams;
	const int unwatched = run->shows_output ? -1 : measurement->null_fd;
	const int streams[] = { run->keeps_input ? -1 : measurement->null_fd,
				watched[0] >= 0 ? watched[0] : unwatched,
				watched[1] >= 0 ? watched[1] : unwatched };
	const struct launch_request request = { run->path, run->arguments, .streams = streams };
	char session_entry[SESSION_ENTRY_SIZE];
	const struct environment_change change = { .session_entry = session_entry };
	char **with_session = NULL;
	double own[FIGURE_COUNT] = { 0 };
	struct rusage usage = { 0 };
	int result;

	if (run->limits.goal.mark) {
		session_format(&measurement->marks.session, session_entry);
		with_session = environment_apply(
			environ, &change, memory_resize(NULL, environment_size(environ, &change)));
	}
	/* Take the page faults of this process's own part in a start now, before the clock runs. */
	launcher_warm_up(run->launcher, streams);
	event_loop_dispatch(measurement->loop, 0);
	/* Lazy binding is done now, so the second warm-up brings back none of the loader's pages.
	 */
	usage_shed_own_memory();
	launcher_warm_up(run->launcher, streams);
	measurement->start_ns = monotonic_ns();
	result = launcher_spawn(run->launcher, &request, with_session ?: environ, &measurement->pid,
				error);
	SYS(SYS_getrusage, RUSAGE_SELF, &usage);
	supervisor_start(&measurement->supervisor, measurement->start_ns);
	measurement->has_children = !result;
	usage_add_ended(own, &usage);
	measurement->own_peak_bytes = own[FIGURE_PEAK_BYTES];
	free(with_session);
	return result;
}

static struct run_facts facts_of(const struct measurement *measurement)
{
	/* A command that succeeds may have left its goal to a daemon. */
	const bool awaits_daemon = goal_is_set(&measurement->run->limits.goal) &&
				   !measurement->outcome->status && measurement->has_children;

	return (struct run_facts){ .has_reached_goal = measurement->marks.seen_ns != NEVER,
				   .is_running = measurement->pid || awaits_daemon,
				   .has_processes = measurement->has_children,
				   .is_interrupted = measurement->outcome->stop_signal };
}

static int supervise(struct measurement *measurement, struct error *error)
{
	struct supervisor *supervisor = &measurement->supervisor;
	int result;

	do {
		const uint64_t now_ns = monotonic_ns();
		const uint64_t look_ns =
			now_ns + (arrlen(measurement->marks.rings) ? RING_INTERVAL : IDLE_INTERVAL);
		const uint64_t due_ns = earlier_of(look_ns, supervisor->due_ns);

		result = event_loop_dispatch(measurement->loop,
					     due_ns > now_ns ? due_ns - now_ns : 0);
		mark_watch_look(&measurement->marks);
	} while (!result && !supervisor_step(supervisor, facts_of(measurement)));
	if (!result)
		return 0;
	supervisor_abort(supervisor);
	return error_set(error, -result, "epoll failed during a run: %s. Try again.",
			 strerror(-result));
}

static void finish_figures(struct measurement *measurement)
{
	double *peak = &measurement->outcome->measured.figures[FIGURE_PEAK_BYTES];
	const double *ended_peak = &measurement->ended[FIGURE_PEAK_BYTES];

	if (measurement->has_figures)
		reap(measurement);
	else
		take_figures(measurement);
	/* The kernel gives the peak of a process's dead children only with its own, at its end. */
	if (measurement->has_hidden_peaks && *ended_peak > measurement->own_peak_bytes &&
	    *ended_peak > *peak)
		*peak = *ended_peak;
	if (!*peak)
		*peak = NAN;
}

static void conclude(struct measurement *measurement)
{
	const struct supervisor *supervisor = &measurement->supervisor;
	struct timed_outcome *outcome = measurement->outcome;

	/* Their reads count as the command's. */
	if (measurement->has_children && !measurement->has_figures) {
		prefetch_readers_await_children();
		reap(measurement);
	}
	outcome->left_processes = measurement->has_children && !measurement->has_figures;
	finish_figures(measurement);
	outcome->ending = supervisor->ending;
	outcome->was_killed = supervisor->tree.has_killed;
	outcome->survivors = tree_stop_survivors(&supervisor->tree);
	if (outcome->ending == ENDED_AT_GOAL)
		outcome->status = 0;
	outcome->measured.exit_code = WIFSIGNALED(outcome->status) ? 128 + WTERMSIG(outcome->status)
								   : WEXITSTATUS(outcome->status);
}

int timed_run_measure(const struct timed_run *run, struct timed_outcome *outcome,
		      struct error *error)
{
	struct measurement measurement = { .parent = getppid(), .run = run, .outcome = outcome };
	int result;

	*outcome = (struct timed_outcome){ 0 };
	result = open_parts(&measurement, error) ?: start(&measurement, error) ?: supervise(&measurement, error);
	if (result)
		return result;
	conclude(&measurement);
	/* This reaps the output's relay. All the rest goes with the process. */
	supervisor_close(&measurement.supervisor);
	return 0;
}
