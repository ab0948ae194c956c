#include "collector/capture/converter.h"

#include "collector/capture/reasons.h"
#include "shm/obstacle.h"

#include <sys/wait.h>
#include <xxhash.h>

void converter_learn_family(struct converter *converter, const struct image *image)
{
	if (image->trace.arguments && image->start.kind != START_FORKED)
		hmputs(converter->families, ((struct family){ image->serial, image->trace.exe,
							      image->trace.arguments }));
}

/* Serials have 32 bits, so an image without one takes its number from above them. */
static uint64_t key_of(const struct converter *converter, uint32_t serial)
{
	const uint64_t number = serial ?: (UINT64_C(1) << 32) + converter->image_count;

	return XXH3_64bits_withSeed(&number, sizeof(number), converter->key_seed);
}

static void inherit(struct converter *converter, struct trace_image *trace, uint32_t serial)
{
	const struct family *family = hmgetp_null(converter->families, serial);

	trace->origin = ORIGIN_FORK;
	trace->key = key_of(converter, serial);
	trace->exe = family ? family->exe : NO_TEXT;
	trace->arguments = family ? family->arguments : NO_TEXT;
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

static void end_with_process(struct trace_image *trace, const struct process *process)
{
	trace->end_ns = process->end_ns;
	trace->end = process->is_abandoned	    ? END_RUNNING
		     : !process->has_status	    ? END_UNKNOWN
		     : WIFSIGNALED(process->status) ? END_SIGNAL
						    : END_EXIT;
	if (trace->end == END_SIGNAL || trace->end == END_EXIT)
		trace->status = (uint8_t)(trace->end == END_SIGNAL ? WTERMSIG(process->status)
								   : WEXITSTATUS(process->status));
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

static uint64_t since(uint64_t time_ns, uint64_t base_ns)
{
	return time_ns > base_ns ? time_ns - base_ns : 0;
}

static struct packed_calls pack_first_calls(struct converter *converter, struct trace_call *calls,
					    uint64_t base_ns)
{
	size_t count = 0;

	sort_calls(calls);
	array_each(call, calls) {
		while (arrlenu(converter->called_in) <= call->function)
			arrput(converter->called_in, 0);
		/* A library that is closed and opened again is armed again. */
		if (converter->called_in[call->function] == converter->image_count)
			continue;
		converter->called_in[call->function] = converter->image_count;
		calls[count++] =
			(struct trace_call){ call->function, since(call->time_ns, base_ns) };
	}
	return calls_pack(calls, count);
}

static void count_image(struct capture_counts *counts, const struct trace_image *trace)
{
	counts->calls += trace->calls.count;
	counts->lost_events = saturating_add(counts->lost_events, trace->lost_events);
	/* What has only just been started is news as running, and not as unprobed. */
	counts->unprobed_images += trace->unprobed_reason != NO_TEXT &&
				   !(trace->end == END_RUNNING && trace->origin == ORIGIN_FORK);
	counts->noted_images += trace->notes != NULL;
	counts->running_processes += trace->end == END_RUNNING;
	counts->waited_ns = saturating_add(counts->waited_ns, trace->waited_ns);
	array_each(load, trace->loads)
		counts->untraced_modules += load->problem != NO_TEXT;
}

static void write_trace(struct converter *converter, const struct process *process,
			struct trace_image *trace, struct trace_call *calls)
{
	const uint64_t base_ns = converter->run_starts[process->run];

	converter->image_count++;
	trace->run = process->run;
	trace->pid = (uint32_t)process->pid;
	trace->ppid = (uint32_t)process->ppid;
	trace->end_ns =
		since(trace->end_ns > trace->start_ns ? trace->end_ns : trace->start_ns, base_ns);
	trace->start_ns = since(trace->start_ns, base_ns);
	array_sort(trace->marks, earliest_mark_first);
	array_each(mark, trace->marks)
		mark->time_ns = since(mark->time_ns, base_ns);
	trace->calls = pack_first_calls(converter, calls, base_ns);
	native_write_image(converter->writer, trace);
	count_image(&converter->counts, trace);
}

/* `trace` has its end already. */
static void write_unprobed(struct converter *converter, struct process *process,
			   struct trace_image *trace)
{
	const struct launch_record *launch = process->incoming;
	const char *reason = launch ? obstacle_text(launch->obstacle) : REASON_NEVER_SEEN;

	if (trace->end == END_RUNNING && !(launch && launch->obstacle))
		reason = REASON_NOT_YET_PROBED;
	trace->unprobed_reason = native_intern_string(converter->writer, reason);
	trace->key = key_of(converter, 0);
	trace->start_ns = launch ? launch->time_ns : process->noticed_ns;
	if (launch)
		name_after_launch(converter, trace, launch);
	else if (process->is_known_fork)
		inherit(converter, trace, process->family);
	write_trace(converter, process, trace, NULL);
	launch_record_free(process->incoming);
	process->incoming = NULL;
}

static void set_beginning(struct converter *converter, struct process *process, struct image *image)
{
	struct trace_image *trace = &image->trace;
	const bool is_linked = image->start.kind == START_LINKED;

	trace->start_ns = image->start_ns;
	if (image->start.kind == START_FORKED) {
		inherit(converter, trace, image->start.family);
		return;
	}
	/* The program that was launched had no probe, and has since exec'd this one. */
	if (process->incoming && process->incoming->obstacle && !is_linked)
		write_unprobed(converter, process,
			       &(struct trace_image){ .end = END_EXEC, .end_ns = image->start_ns });
	if (process->incoming) {
		/* Loading is part of a start-up, and comes before the probe's first event. */
		trace->start_ns = process->incoming->time_ns;
		if (!trace->arguments)
			name_after_launch(converter, trace, process->incoming);
	}
	trace->key = key_of(converter, image->serial);
	if (is_linked && converter->records_calls)
		trace_tally_add(&trace->notes,
				native_intern_string(converter->writer, NOTE_LINKED_ONLY), 1);
}

void converter_write_image(struct converter *converter, struct process *process,
			   struct image *image, const struct image *successor)
{
	struct trace_image *trace = &image->trace;

	set_beginning(converter, process, image);
	launch_record_free(process->incoming);
	process->incoming = image->exec;
	image->exec = NULL;
	if (process->incoming || successor) {
		trace->end = END_EXEC;
		trace->end_ns =
			process->incoming ? process->incoming->time_ns : successor->start_ns;
	} else {
		end_with_process(trace, process);
	}
	/* The last resort, because a signal can still end a process that has called exit. */
	if (trace->end == END_UNKNOWN && image->exit_code >= 0) {
		trace->end = END_EXIT;
		trace->status = (uint8_t)image->exit_code;
	}
	if (image->cursor.damaged)
		trace_tally_add(&trace->notes,
				native_intern_string(converter->writer, NOTE_RING_DAMAGED), 1);
	write_trace(converter, process, trace, image->calls);
}

void converter_finish_process(struct converter *converter, struct process *process)
{
	struct trace_image trace = { 0 };

	converter->counts.processes++;
	if (process->has_had_image && !process->incoming)
		return;
	end_with_process(&trace, process);
	write_unprobed(converter, process, &trace);
}

void converter_free(struct converter *converter)
{
	arrfree(converter->run_starts);
	arrfree(converter->called_in);
	hmfree(converter->families);
}
