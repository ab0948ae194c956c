#include "collector/record/capture.h"

#include "collector/modules/companions.h"
#include "collector/os/process_facts.h"
#include "collector/record/injection_intake.h"
#include "collector/rings/probe_session.h"
#include "formats/base/clock.h"
#include "formats/base/paths.h"
#include "formats/model/imports.h"
#include "formats/model/system_calls.h"
#include "shm/os/instructions.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Rings are emptied this often: sooner while they fill, later while they are quiet. */
#define BUSY_TICK (2 * MILLISECOND)
#define IDLE_TICK (32 * MILLISECOND)
/* What a killed collector can lose of the processes that have ended. */
#define FLUSH_INTERVAL (20 * MILLISECOND)

enum {
	/* At the end, a ring may tell of a child, whose hello and ring then take a round each. */
	FINAL_ROUNDS = 3,
	/* The loop, the pool, the sockets, two folders, and room for one request. */
	FIXED_FDS = 13,
	/* The kinds of event that the collector takes from the kernel. */
	KERNEL_EVENTS = TRACE_FAULTS | TRACE_CPU | TRACE_WAITS,
};

struct capture {
	const struct capture_options *options;
	const struct launcher *launcher;
	struct session session;
	char *probe_path;
	struct event_loop *loop;
	struct native_writer *writer;
	struct ring_pool pool;
	struct listener *listener;
	struct module_catalog *catalog;
	struct injector injector;
	struct harvest harvest;
	struct label_catalog labels;
	struct system_call_catalog system_calls;
	struct loading_context loading;
	char *perf_warning, *counter_warning;
	uint64_t tick_ns, next_tick_ns, next_flush_ns;
	bool is_behind; /* connections are waiting to be accepted */
};

/* Where faults are all that is asked for, the jumps in a program's code would only falsify them. */
static bool injects(const struct capture_options *options)
{
	return options->events & (TRACE_CALLS | TRACE_SYSTEM_CALLS | TRACE_IMPORTS) ||
	       !(options->events & TRACE_FAULTS || options->is_cold || options->lists_modules);
}

static void on_injection(void *context, const struct peer *peer,
			 const struct injection_request *request, void *asker)
{
	injection_intake_request(&((struct capture *)context)->injector, peer, request, asker);
}

static bool attaches_itself(void *context, int fd)
{
	return module_catalog_has_own_recorder(((struct capture *)context)->catalog, fd);
}

static void on_hello(void *context, const struct peer *peer, const struct hello *hello, int pidfd)
{
	probe_intake_greet(&((struct capture *)context)->harvest.probes, peer, hello, pidfd);
}

static void on_module(void *context, struct process_view *view,
		      const struct module_request *request, int fd, void *asker)
{
	struct capture *capture = context;
	const struct converter *converter = &capture->harvest.converter;
	const struct process *process =
		process_table_find(&capture->harvest.table, view->pid, NEVER);
	const bool is_after_cut = process && capture_is_cut(capture, process->run);

	if (converter->on_file && fd >= 0 && !is_after_cut)
		converter->on_file(converter->context, path_of_fd(fd).text, false);
	if (is_after_cut || !(capture->options->events & (TRACE_CALLS | TRACE_SYSTEM_CALLS) ||
			      request->has_own_calls))
		ignore_module(asker, request, fd);
	else
		module_catalog_request(capture->catalog, view, request, fd, asker);
}

static bool on_follow(void *context, const struct peer *peer, const struct follow_request *request)
{
	struct kernel_intake *kernel = &((struct capture *)context)->harvest.kernel;

	kernel_intake_catch_up(kernel);
	return lookout_follow(&kernel->lookout, peer->pid, request);
}

static void on_code(void *context, const char *path, bool is_program)
{
	const struct converter *converter = &((struct capture *)context)->harvest.converter;

	if (converter->on_file)
		converter->on_file(converter->context, path, is_program);
}

static uint32_t instruction_flags(struct capture *capture)
{
	const bool stands_in = getenv(INSTRUCTIONS_STAND_IN_VARIABLE);
	const long counter = instructions_open(stands_in, false);

	sys_close(counter);
	if (counter >= 0)
		return POOL_COUNT_INSTRUCTIONS | (stands_in ? POOL_COUNT_STAND_IN : 0);
	capture->counter_warning = memory_format(
		"instructions are not counted: %s",
		counter == -EACCES || counter == -EPERM
			? "the kernel refuses perf events. Set kernel.perf_event_paranoid to 2 or "
			  "less"
			: "this processor or virtual machine has no counter for them");
	return 0;
}

/* Only `explain` uses it, and the steps of a dlopen are found among the system calls. */
static bool records_loading(uint32_t events)
{
	return events & TRACE_WAITS && events & TRACE_SYSTEM_CALLS;
}

static uint32_t pool_flags(struct capture *capture)
{
	const uint32_t events = capture->options->events;

	return (events & TRACE_CALLS || capture->options->lists_modules ? POOL_RECORD_CALLS : 0) |
	       (events & TRACE_FAULTS ? POOL_RECORD_FAULTS : 0) |
	       (events & KERNEL_EVENTS ? POOL_RECORD_PHASES : 0) |
	       (events & TRACE_SYSTEM_CALLS ? POOL_RECORD_SYSTEM_CALLS : 0) |
	       (records_loading(events) ? POOL_RECORD_LOADING : 0) |
	       (events & TRACE_IMPORTS ? POOL_RECORD_IMPORTS : 0) |
	       (events & TRACE_COUNTS_CPU ? POOL_COUNT_CPU : 0) |
	       (events & TRACE_COUNTS_MEMORY ? POOL_COUNT_MEMORY : 0) |
	       (events & TRACE_COUNTS_INSTRUCTIONS ? instruction_flags(capture) : 0) |
	       (capture->options->module_patterns ? POOL_OFFER_LIBC : 0) |
	       (injects(capture->options) ? POOL_INJECTS : 0) |
	       (listener_gets_pidfds(capture->listener) ? 0 : POOL_SEND_PIDFD);
}

/* How many descriptors are left for pidfds and connections. */
static size_t count_spare_fds(void)
{
	const int lowest_free = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
	struct rlimit files;

	sys_close(lowest_free);
	getrlimit(RLIMIT_NOFILE, &files);
	if (lowest_free < 0 || files.rlim_cur < (rlim_t)lowest_free + FIXED_FDS)
		return 0;
	return files.rlim_cur - (rlim_t)lowest_free - FIXED_FDS;
}

static struct perf_sources sources_for(uint32_t events, const struct unwinder *unwinder)
{
	return (struct perf_sources){
		.minor_faults = events & TRACE_FAULTS,
		.switches = events & TRACE_WAITS,
		.samples = events & TRACE_CPU,
		.registers = unwinder ? unwinder->registers : NULL,
		.consequence = events & TRACE_FAULTS ? "page faults are not sampled"
			       : events & TRACE_CPU  ? "running functions are not sampled"
						     : "context switches are not recorded",
	};
}

static void open_kernel_intake(struct capture *capture)
{
	const uint32_t events = capture->options->events;
	struct kernel_intake *kernel = &capture->harvest.kernel;
	struct error failure;
	size_t spare_fds;

	kernel->wants_faults = events & TRACE_FAULTS;
	kernel->wants_loading = records_loading(events);
	kernel->areas.writer = capture->writer;
	/* Before the perf events, which the loader that is asked would inherit. */
	if (kernel->wants_loading)
		capture->loading =
			(struct loading_context){ &kernel->areas, library_search_subfolders() };
	time_intake_open(kernel, events, capture->options->is_cold);
	if (perf_buffers_open(&kernel->buffers, capture->loop,
			      sources_for(events, kernel->areas.unwinder), &failure)) {
		perf_buffers_free(kernel->buffers);
		kernel->buffers = NULL;
		capture->perf_warning = memory_format("%s", failure.message);
		capture->harvest.converter.perf_warning = capture->perf_warning;
	}
	spare_fds = count_spare_fds();
	capture->harvest.exits.spare_pidfds = (spare_fds + 1) / 2;
	kernel->areas.fd_budget = spare_fds / 6;
	kernel->lookout.all_records = kernel->buffers;
	capture->harvest.converter.samples_faults = kernel->buffers && kernel->wants_faults;
}

static void open_harvest(struct capture *capture, size_t spare_fds, uint64_t key_seed)
{
	const struct capture_options *options = capture->options;
	const struct image_reader reader = { .writer = capture->writer,
					     .catalog = capture->catalog,
					     .labels = &capture->labels,
					     .system_calls = &capture->system_calls,
					     .loading = records_loading(options->events)
								? &capture->loading
								: NULL };
	struct harvest *harvest = &capture->harvest;

	*harvest = (struct harvest){
		.exits = { capture->loop, &harvest->table, (spare_fds + 1) / 2, NULL },
		.kernel = { .table = &harvest->table,
			    .modules = capture->catalog,
			    .lookout = { &harvest->table, &harvest->exits, capture->writer,
					 .fd_budget = spare_fds / 6 },
			    .on_code = on_code,
			    .context = capture },
		.probes = { &harvest->table, &harvest->exits, &harvest->kernel, &capture->pool,
			    reader, NULL },
		.snapshotter = { .loop = capture->loop, .pool = &capture->pool, .reader = reader },
		.converter = { .writer = capture->writer,
			       .key_seed = key_seed,
			       .records_calls = options->events & TRACE_CALLS,
			       .events = options->events,
			       .max_length = options->limits.max_length,
			       .reservoir.size = options->limits.reservoir_size },
	};
	process_table_init(&harvest->table, getpid(), options->events & TRACE_FAULTS);
	if (options->events & KERNEL_EVENTS)
		open_kernel_intake(capture);
}

static int open_parts(struct capture *capture, struct output_file *output, struct error *error)
{
	const size_t spare_fds = count_spare_fds();
	const struct listener_setup setup = { capture,	 1 + spare_fds / 6, on_hello,
					      on_module, on_injection,	    on_follow };
	struct {
		uint64_t sequence, key_seed;
	} random;
	int result;

	if (!spare_fds)
		return error_set(error, EMFILE,
				 "onset needs %d free file descriptors. Raise `ulimit -n`.",
				 FIXED_FDS + 1);
	result = session_begin(&capture->session, error)
			 ?: random_fill(&random, sizeof(random), error);
	if (result)
		return result;
	capture->loop =
		(capture->options->avoids_io_uring ? NULL : uring_loop_new()) ?: epoll_loop_new();
	if (!capture->loop)
		return error_set(error, errno,
				 "cannot use io_uring or epoll: %s. Check `ulimit -n`.",
				 strerror(errno));
	result = companion_find_probe(&capture->probe_path, error) ?:
		 listener_open(&capture->listener, capture->loop, &capture->session, &setup, error) ?:
		 ring_pool_open(&capture->pool, &capture->session, pool_flags(capture), error);
	if (result)
		return result;
	capture->session.pool_fd = (uint32_t)capture->pool.fd;
	capture->writer = native_writer_new(output, random.sequence);
	capture->catalog = module_catalog_new(capture->loop, capture->writer,
					      capture->options->module_patterns, listener_reply);
	module_catalog_serve(capture->catalog, capture->options->events & TRACE_CALLS,
			     capture->options->events & TRACE_SYSTEM_CALLS);
	capture->injector = (struct injector){ .probe_path = capture->probe_path,
					       .attaches_itself = attaches_itself,
					       .context = capture,
					       .on_released = injection_intake_released };
	open_harvest(capture, spare_fds, random.key_seed);
	/* Finds a file that cannot be appended to before the command has run. */
	return native_begin(capture->writer, error);
}

int capture_open(struct capture **result, const struct capture_options *options,
		 const struct launcher *launcher, struct output_file *output, struct error *error)
{
	struct capture *capture = memory_zeroed(1, sizeof(*capture));

	*capture = (struct capture){ .options = options,
				     .launcher = launcher,
				     .pool.fd = -1,
				     .tick_ns = BUSY_TICK,
				     .next_tick_ns = monotonic_ns() + BUSY_TICK };
	*result = capture;
	return open_parts(capture, output, error);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	injector_close(&capture->injector);
	event_loop_free(capture->loop);
	listener_free(capture->listener);
	module_catalog_free(capture->catalog);
	harvest_free(&capture->harvest);
	hmfree(capture->labels.numbers);
	system_call_catalog_free(&capture->system_calls);
	array_each(subfolder, capture->loading.subfolders)
		free(*subfolder);
	arrfree(capture->loading.subfolders);
	free(capture->perf_warning);
	free(capture->counter_warning);
	ring_pool_close(&capture->pool);
	native_writer_free(capture->writer);
	free(capture->probe_path);
	free(capture);
}

void capture_report_files(struct capture *capture, file_handler *handler, void *context)
{
	const struct answer_table answers = { capture->pool.fd, &capture->pool.config,
					      capture->session.secret };

	capture->harvest.converter.on_file = handler;
	capture->harvest.converter.context = context;
	/* A handler learns of each run's modules from the probes' questions. */
	module_catalog_publish_in(capture->catalog, handler ? (struct answer_table){ 0 } : answers);
}

bool capture_report_opens(struct capture *capture, void (*handler)(void *context, const char *path),
			  void *context)
{
	capture->system_calls.on_open = handler;
	capture->system_calls.context = context;
	return capture->options->events & TRACE_SYSTEM_CALLS;
}

void capture_answer_ahead(struct capture *capture)
{
	module_catalog_answer_ahead(capture->catalog);
}

bool capture_report_all_files(struct capture *capture)
{
	kernel_intake_catch_up(&capture->harvest.kernel);
	return capture->harvest.kernel.buffers;
}

static text_id write_module_patterns(const struct capture *capture)
{
	uint8_t *list = NULL;
	text_id text;

	array_each(pattern, capture->options->module_patterns)
		bytes_put(&list, *pattern, strlen(*pattern) + 1);
	text = native_intern(capture->writer, list, arrlenu(list));
	arrfree(list);
	return text;
}

int capture_launch(struct capture *capture, struct launch_request request, int *pid,
		   struct error *error)
{
	struct trace_run run = { .weight = capture->options->weight,
				 .unix_time_ns = clock_ns(CLOCK_REALTIME),
				 .flags = capture->options->events };
	struct lookout *lookout = &capture->harvest.kernel.lookout;
	struct launch_record *launch;
	const struct process *root;
	int result;

	capture->session.run = (uint32_t)arrlenu(capture->harvest.table.runs);
	capture->harvest.kernel.time.run_samples = 0;
	request.probe_path = capture->probe_path;
	request.session = &capture->session;
	request.injector = injects(capture->options) ? &capture->injector : NULL;
	request.before_unprobed = lookout_expect_root;
	request.unprobed_context = lookout;
	result = launcher_start(capture->launcher, &request, pid, &launch, error);
	if (result)
		return result;
	run.flags |= run.flags & TRACE_CALLS ? TRACE_CALL_THREADS : 0;
	run.arguments = native_intern(capture->writer, launch->arguments, launch->arguments_size);
	run.module_patterns = write_module_patterns(capture);
	native_write_run(capture->writer, &run);
	root = news_launch(&capture->harvest.table, *pid, launch);
	exit_watch_start_by_pid(&capture->harvest.exits, root);
	lookout_see_root(lookout, root);
	return 0;
}

void capture_seek_mark(struct capture *capture, uint32_t run, const char *mark)
{
	capture->harvest.has_goals = true;
	capture->harvest.table.runs[run].awaited_mark = mark;
}

/* Reads the usage and totals of a run that has been cut, before its processes are stopped. */
static void take_totals_at_cuts(struct capture *capture)
{
	if (!capture->harvest.has_goals)
		return;
	array_each(process, capture->harvest.table.claimed)
		if ((*process)->state == PROCESS_RUNNING &&
		    capture_is_cut(capture, (*process)->run))
			exit_watcher_read_running(&capture->harvest.exits, *process, true);
}

void capture_cut(struct capture *capture, uint32_t run, uint64_t time_ns)
{
	news_cut(&capture->harvest.table, run, time_ns);
	take_totals_at_cuts(capture);
}

bool capture_is_cut(const struct capture *capture, uint32_t run)
{
	return capture->harvest.table.runs[run].cut_ns != NEVER;
}

static void take_hellos(struct capture *capture)
{
	const uint64_t asked_ns = monotonic_ns();

	capture->is_behind = !listener_serve(capture->listener);
	probe_intake_adopt_unannounced(&capture->harvest.probes);
	if (!capture->is_behind)
		news_hellos_read(&capture->harvest.table, asked_ns);
}

static int run_round(struct capture *capture, bool is_tick, struct run_end **ends)
{
	injector_serve(&capture->injector);
	if (is_tick)
		exit_watcher_poll(&capture->harvest.exits,
				  capture->harvest.table.phase != TABLE_RECORDING);
	take_hellos(capture);
	return harvest_round(&capture->harvest, is_tick, ends);
}

static uint64_t time_to_wait(const struct capture *capture, uint64_t timeout_ns, uint64_t look_ns)
{
	const uint64_t now_ns = monotonic_ns(), due_ns = earlier_of(capture->next_tick_ns, look_ns);

	if (capture->is_behind)
		timeout_ns = timeout_ns < MILLISECOND ? timeout_ns : MILLISECOND;
	else
		array_each(process, capture->harvest.table.queue)
			if ((*process)->state == PROCESS_ENDED)
				return 0;
	return now_ns >= due_ns ? 0 : earlier_of(timeout_ns, due_ns - now_ns);
}

static void end_tick(struct capture *capture)
{
	struct error kept_by_writer;

	ring_pool_beat(&capture->pool);
	/* The commands must run on whatever happens to the file. capture_finish reports it. */
	if (monotonic_ns() >= capture->next_flush_ns) {
		native_flush(capture->writer, &kept_by_writer);
		capture->next_flush_ns = monotonic_ns() + FLUSH_INTERVAL;
	}
	if (arrlen(capture->harvest.snapshotter.snapshots))
		capture->tick_ns = BUSY_TICK;
	else if (capture->tick_ns < IDLE_TICK)
		capture->tick_ns *= 2;
	capture->next_tick_ns = monotonic_ns() + capture->tick_ns;
}

static int describe_failure(struct capture *capture, int result, struct error *error)
{
	/* Nothing would serve a thread that stopped. */
	injector_close(&capture->injector);
	return error_set(error, -result, "%s failed during the recording: %s. Record again%s.",
			 capture->loop->methods->name, strerror(-result),
			 capture->options->avoids_io_uring ? "" : " with --no-io-uring");
}

int capture_step(struct capture *capture, uint64_t timeout_ns, struct run_end **ends,
		 struct error *error)
{
	struct kernel_intake *kernel = &capture->harvest.kernel;
	const uint64_t attend_ns = kernel_intake_attend(kernel);
	const uint64_t look_ns = earlier_of(time_intake_look(kernel), attend_ns);
	const uint64_t waited_since_ns = monotonic_ns();
	int result = event_loop_dispatch(capture->loop, time_to_wait(capture, timeout_ns, look_ns));
	const bool is_tick = monotonic_ns() >= capture->next_tick_ns;

	time_intake_woke(&kernel->time, waited_since_ns);
	/* A new program may not live to the end of the round. */
	if (lookout_is_urgent(&kernel->lookout))
		kernel_intake_catch_up(kernel);
	result = result ?: run_round(capture, is_tick, ends);
	take_totals_at_cuts(capture);
	ring_pool_end_round(&capture->pool);
	injector_serve_eagerly(&capture->injector);
	if (is_tick)
		end_tick(capture);
	return result ? describe_failure(capture, result, error) : 0;
}

static void write_rest(struct capture *capture, struct trace_totals *totals)
{
	struct converter *converter = &capture->harvest.converter;
	struct kernel_intake *kernel = &capture->harvest.kernel;

	if (converter->samples_faults)
		totals->lost_fault_records = perf_buffers_lost(kernel->buffers);
	area_catalog_describe(&kernel->areas);
	reservoir_write(&converter->reservoir, capture->writer, totals);
	totals->lost_images = ring_pool_lost_images(&capture->pool);
	converter->counts.lost_images = totals->lost_images;
	converter->counts.lost_fault_records = totals->lost_fault_records;
	converter->counts.unsampled_traces = totals->unsampled_traces;
	converter->counts.kept_traces = converter->reservoir.held;
}

int capture_finish(struct capture *capture, struct error *error)
{
	struct trace_totals totals = { 0 };
	int result = 0;

	injector_close(&capture->injector);
	news_finishing(&capture->harvest.table);
	for (int round = 0; round < FINAL_ROUNDS && !result; round++) {
		result = run_round(capture, true, NULL);
		if (!arrlen(capture->harvest.table.claimed) && !capture->is_behind)
			break;
	}
	result = result ?: harvest_abandon_rest(&capture->harvest);
	if (result)
		return describe_failure(capture, result, error);
	write_rest(capture, &totals);
	return native_finish(capture->writer, &totals, error);
}

struct event_loop *capture_loop(const struct capture *capture)
{
	return capture->loop;
}

const struct module_catalog *capture_catalog(const struct capture *capture)
{
	return capture->catalog;
}

const struct capture_counts *capture_counts(const struct capture *capture)
{
	return &capture->harvest.converter.counts;
}

const char *capture_perf_warning(const struct capture *capture)
{
	return capture->perf_warning;
}

const char *capture_counter_warning(const struct capture *capture)
{
	return capture->counter_warning;
}

bool capture_discards_output(const struct capture *capture)
{
	return capture->options->discards_output;
}

void capture_flag_run(struct capture *capture, uint32_t run, uint32_t flags)
{
	native_write_run_flags(capture->writer, run, flags);
}

uint32_t capture_live_processes(const struct capture *capture, uint32_t run)
{
	return capture->harvest.table.runs[run].live;
}

bool capture_find_run(struct capture *capture, int pid, uint32_t *run)
{
	const struct process *process = process_table_find(&capture->harvest.table, pid, NEVER);

	if (!process || process->state != PROCESS_RUNNING)
		return false;
	*run = process->run;
	return true;
}

void capture_orphan_reaped(struct capture *capture, int pid, int status)
{
	const struct process *process = process_table_find(&capture->harvest.table, pid, NEVER);

	/* One that is known to have ended was asked then, or is an earlier owner of the pid. */
	if (process && process->state == PROCESS_RUNNING)
		news_status(&capture->harvest.table, process, status);
}

bool capture_read_run(const struct capture *capture, int pid, uint32_t *run)
{
	char *environment[] = { process_environment_entry(pid, SESSION_VARIABLE "="), NULL };
	struct session session = { 0 };
	const bool is_ours =
		session_find(environment, &session) && session.secret == capture->session.secret;

	*run = session.run;
	free(environment[0]);
	return is_ours;
}

void capture_signal_run(struct capture *capture, uint32_t run, int signal, bool only_hidden)
{
	struct process_stat unused;

	array_each(process, capture->harvest.table.claimed)
		if ((*process)->run == run && (*process)->state == PROCESS_RUNNING &&
		    !(only_hidden && process_stat_read((*process)->pid, &unused)))
			exit_watch_signal(&capture->harvest.exits, *process, signal);
}
