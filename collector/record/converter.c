#include "collector/record/converter.h"

#include "collector/reasons/reasons.h"
#include "formats/model/waits.h"
#include "shm/exec/unprobed.h"

#include <xxhash.h>

void converter_learn_program(struct converter *converter, const struct image *image)
{
	if (image->trace.arguments && image->start.kind != START_FORKED)
		hmputs(converter->names, ((struct exec_names){ image->serial, image->trace.exe,
							       image->trace.arguments }));
}

/* Serials have 32 bits, so an image without one takes its number from above them. */
static uint64_t key_of(const struct converter *converter, uint32_t serial)
{
	const uint64_t number = serial ?: (UINT64_C(1) << 32) + converter->image_count;

	return XXH3_64bits_withSeed(&number, sizeof(number), converter->key_seed);
}

/* An unprobed program's forks are known only from the kernel, so its numbers join them. */
static uint64_t key_of_unprobed(const struct converter *converter, uint64_t exec_count)
{
	return exec_count
		       ? XXH3_64bits_withSeed(&exec_count, sizeof(exec_count), ~converter->key_seed)
		       : key_of(converter, 0);
}

static void inherit(struct converter *converter, struct trace_image *trace, uint32_t serial)
{
	const struct exec_names *names = hmgetp_null(converter->names, serial);

	trace->key = key_of(converter, serial);
	trace->exe = names ? names->exe : NO_TEXT;
	trace->arguments = names ? names->arguments : NO_TEXT;
}

static void name_after_launch(struct converter *converter, struct trace_image *trace,
			      const struct launch_record *launch)
{
	/* A path through /proc would mean one of the collector's own files. */
	char *real = *launch->path == '/' && strncmp(launch->path, "/proc/", strlen("/proc/")) != 0
			     ? realpath(launch->path, NULL)
			     : NULL;

	trace->exe = native_intern_string(converter->writer, real ?: launch->path);
	trace->arguments =
		native_intern(converter->writer, launch->arguments, launch->arguments_size);
	free(real);
}

static int earliest_call_first(const void *left, const void *right)
{
	return COMPARE(((const struct trace_call *)left)->time_ns,
		       ((const struct trace_call *)right)->time_ns);
}

static int earliest_mark_first(const void *left, const void *right)
{
	return COMPARE(((const struct trace_mark *)left)->time_ns,
		       ((const struct trace_mark *)right)->time_ns);
}

/*
 * Threads reserve cells in another order than they read the clock, but only by a few places. An
 * insertion sort suits that, and keeps the ring's order for calls within one tick of the clock.
 */
static void sort_calls(struct trace_call *calls)
{
	size_t moves_left = 64 * arrlenu(calls);

	for (size_t index = 1; index < arrlenu(calls); index++) {
		const struct trace_call call = calls[index];
		size_t place = index;

		for (; place && calls[place - 1].time_ns > call.time_ns && moves_left;
		     moves_left--) {
			calls[place] = calls[place - 1];
			place--;
		}
		calls[place] = call;
	}
	if (!moves_left)
		array_sort(calls, earliest_call_first);
}

static void add_note(struct converter *converter, struct trace_image *trace,
		     const struct reason *note, uint64_t count)
{
	trace_tally_add(&trace->notes, native_intern_reason(converter->writer, note), count);
}

static uint64_t since(uint64_t time_ns, uint64_t base_ns)
{
	return time_ns > base_ns ? time_ns - base_ns : 0;
}

static void count_once(struct converter *converter, uint64_t *count, uint64_t subject)
{
	const struct counted entry = { { count, subject } };

	*count += hmgeti(converter->counted, entry.key) < 0;
	hmputs(converter->counted, entry);
}

/* The pid may come round again, as another process's. */
static void forget_process(struct converter *converter, uint32_t pid)
{
	hmdel(converter->counted,
	      ((struct counted_key){ &converter->counts.unprobed_processes, pid }));
	hmdel(converter->counted, ((struct counted_key){ &converter->counts.cut_processes, pid }));
}

static void pack_first_calls(struct converter *converter, struct image *image,
			     const struct run_window *window)
{
	struct trace_image *trace = &image->trace;
	struct trace_call *calls = image->calls;
	size_t count = 0;

	sort_calls(calls);
	array_each(call, calls) {
		if (call->time_ns > window->cut_ns)
			break;
		while (arrlenu(converter->called_in) <= call->function)
			arrput(converter->called_in, 0);
		/* A library that is closed and opened again is armed again. */
		if (converter->called_in[call->function] == converter->image_count)
			continue;
		converter->called_in[call->function] = converter->image_count;
		call->time_ns = since(call->time_ns, window->start_ns);
		/* Both are from the process's own pid namespace, which the trace's pid is not. */
		if (call->thread == (uint32_t)image->start.pid)
			call->thread = MAIN_THREAD;
		calls[count++] = *call;
	}
	if (count > converter->max_length) {
		add_note(converter, trace, &calls_cut_note, count - converter->max_length);
		count_once(converter, &converter->counts.cut_processes, trace->pid);
		count = converter->max_length;
	}
	trace->calls = calls_pack(calls, count);
}

static void count_image(struct converter *converter, const struct trace_image *trace, bool is_cut)
{
	struct capture_counts *counts = &converter->counts;

	counts->lost_events = saturating_add(counts->lost_events, trace->lost_events);
	/* A fork that had no time to reach the probe counts as running, and not as unprobed. */
	if (trace->unprobed_reason && !(trace->end == END_RUNNING && trace->origin == ORIGIN_FORK))
		count_once(converter, &counts->unprobed_processes, trace->pid);
	if (trace->notes)
		count_once(converter, &counts->noted_traces, trace->key);
	counts->running_processes += trace->end == END_RUNNING && !is_cut;
	counts->waited_ns = saturating_add(counts->waited_ns, trace->waited_ns);
	array_each(load, trace->loads)
		if (load->untraced_reason)
			count_once(converter, &counts->untraced_modules, load->module);
}

static void finish_details(struct converter *converter, const struct process *process,
			   struct trace_image *trace, uint64_t base_ns)
{
	struct image_details *details = trace->details;
	const struct event_block *blocks;

	/* For an image that was cut, the totals from its exit would include its stopping. */
	if (trace->end != END_EXEC && process->totals.source &&
	    (trace->end != END_RUNNING || process->totals.source >= TOTALS_FROM_PROC)) {
		details = trace_image_details(trace);
		details->flags |= DETAILS_HAS_TOTALS;
		details->minor_total = process->totals.minor;
		details->major_total = process->totals.major;
	}
	if (!details)
		return;
	details->base_ns = base_ns;
	details->loaded_ns = since(details->loaded_ns, base_ns);
	details->main_ns = since(details->main_ns, base_ns);
	details->unloading_ns = since(details->unloading_ns, base_ns);
	details->exit_ns = since(details->exit_ns, base_ns);
	converter->counts.region_images += trace_has_stream(trace, &region_events);
	blocks = trace_blocks(details, &fault_events);
	for (struct fault_reader reader = faults_read(blocks, arrlenu(blocks));
	     faults_next(&reader);)
		converter->counts.faults++;
}

static const struct reason *find_unprobed_reason(const struct image *image)
{
	if (image->source == IMAGE_FROM_KERNEL)
		return reason_of_collector(image->kernel.is_polled ? REASON_SEEN_IN_PROC
								   : REASON_SEEN_BY_KERNEL);
	if (image->trace.end == END_RUNNING && !(image->launch && image->launch->unprobed_reason))
		return reason_of_collector(REASON_NOT_YET_PROBED);
	return image->launch ? reason_of_unprobed(image->launch->unprobed_reason)
			     : reason_of_collector(REASON_SEEN_BY_PARENT);
}

/* Gives it its program, its arguments, and the key that it shares with its forks. */
static void identify(struct converter *converter, struct image *image)
{
	const struct kernel_view *kernel = &image->kernel;
	struct trace_image *trace = &image->trace;

	if (image->source == IMAGE_FROM_KERNEL || image->source == IMAGE_UNPROBED)
		trace->unprobed_reason =
			native_intern_reason(converter->writer, find_unprobed_reason(image));
	if (image->source == IMAGE_FROM_KERNEL && kernel->exec_serial) {
		inherit(converter, trace, kernel->exec_serial);
	} else if (image->source == IMAGE_FROM_KERNEL) {
		trace->key = key_of_unprobed(converter, kernel->exec_count);
		trace->exe = native_intern_string(converter->writer,
						  kernel->program ? kernel->program->path : NULL);
	} else if (trace->origin == ORIGIN_FORK) {
		inherit(converter, trace, image->start.exec_serial);
	} else {
		trace->key = trace->unprobed_reason && kernel->exec_count
				     ? key_of_unprobed(converter, kernel->exec_count)
				     : key_of(converter, image->serial);
		if (image->launch && !trace->arguments)
			name_after_launch(converter, trace, image->launch);
	}
	trace->exe = trace->exe ?: kernel->exe;
	trace->arguments = trace->arguments ?: kernel->arguments;
}

static void judge_faults(struct converter *converter, struct image *image)
{
	struct trace_image *trace = &image->trace;
	struct image_details *details = trace_image_details(trace);
	const bool is_abandoned =
		trace->end == END_RUNNING && image->process->state == PROCESS_ABANDONED;

	/* Every program faults as it starts, so one without a sample is hidden by the kernel. */
	if (image->has_program_samples || image->source == IMAGE_FROM_KERNEL ||
	    trace->origin == ORIGIN_FORK || !trace->exe)
		details->flags |= DETAILS_HAS_FAULTS;
	else if (!is_abandoned)
		add_note(converter, trace, reason_of_collector(REASON_FAULTS_HIDDEN), 1);
}

static void add_phases(struct image *image)
{
	struct trace_image *trace = &image->trace;
	struct image_details *details = trace_image_details(trace);

	if (trace->origin == ORIGIN_EXEC && image->start.kind == START_PRELOADED &&
	    !trace->unprobed_reason) {
		/* The probe's constructor is the first to run. */
		details->loaded_ns = image->start_ns;
		details->main_ns = image->main_ns;
	}
	if (image->start.kind == START_INJECTED && !trace->unprobed_reason) {
		details->loaded_ns = image->main_ns ?: image->start_ns;
		details->flags |= DETAILS_WAS_INJECTED;
	}
	if (image->unloading_ns) {
		details->unloading_ns = image->unloading_ns;
		details->flags |= DETAILS_HAS_UNLOADING;
	}
	if (image->exit_ns) {
		details->exit_ns = image->exit_ns;
		details->flags |= DETAILS_HAS_EXIT;
	}
}

static void add_notes(struct converter *converter, struct image *image)
{
	struct trace_image *trace = &image->trace;

	if (image->start.kind == START_LINKED && converter->records_calls && !trace->loads)
		add_note(converter, trace, reason_of_collector(REASON_NOT_PRELOADED), 1);
	if (image->cursor.damaged)
		add_note(converter, trace, reason_of_collector(REASON_RING_DAMAGED), 1);
	if (converter->perf_warning && process_is_root(image->process) && image->is_first)
		add_note(converter, trace,
			 &(struct reason){ converter->events & TRACE_FAULTS ? FAULTS_REFUSED_CODE
									    : SWITCHES_REFUSED_CODE,
					   converter->perf_warning },
			 1);
}

static void place_in_run(struct trace_image *trace, const struct process *process,
			 const struct run_window *window)
{
	trace->run = process->run;
	trace->pid = (uint32_t)process->pid;
	trace->ppid = (uint32_t)process->ppid;
	trace->end_ns = since(trace->end_ns > trace->start_ns ? trace->end_ns : trace->start_ns,
			      window->start_ns);
	trace->start_ns = since(trace->start_ns, window->start_ns);
	array_sort(trace->marks, earliest_mark_first);
	while (arrlen(trace->marks) && arrlast(trace->marks).time_ns > window->cut_ns)
		(void)arrpop(trace->marks);
	array_each(mark, trace->marks)
		mark->time_ns = since(mark->time_ns, window->start_ns);
}

void converter_write_image(struct converter *converter, struct image *image,
			   const struct run_window *window)
{
	struct trace_image *trace = &image->trace;

	converter->image_count++;
	converter->counts.processes += image->is_first;
	if (image->launch && converter->on_file)
		converter->on_file(converter->context, image->launch->path, true);
	identify(converter, image);
	add_notes(converter, image);
	writers_finish(&image->streams, trace);
	writers_finish(&image->kernel.samples, trace);
	if (converter->samples_faults)
		judge_faults(converter, image);
	if (converter->samples_faults || converter->events & TRACE_TIME)
		add_phases(image);
	place_in_run(trace, image->process, window);
	finish_details(converter, image->process, trace, window->start_ns);
	/* Before the calls are packed, since a cut that was asked for deserves no warning. */
	count_image(converter, trace, window->cut_ns != NEVER);
	pack_first_calls(converter, image, window);
	converter->counts.calls += trace->calls.count;
	if (trace->end != END_EXEC)
		forget_process(converter, trace->pid);
	if (converter->reservoir.size == NO_LIMIT)
		native_write_image(converter->writer, trace);
	else
		reservoir_add(&converter->reservoir, trace);
}

void converter_free(struct converter *converter)
{
	reservoir_free(&converter->reservoir);
	arrfree(converter->called_in);
	hmfree(converter->names);
	hmfree(converter->counted);
}
