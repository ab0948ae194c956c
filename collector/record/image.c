#include "collector/record/image.h"

#include "collector/launch/goal.h"
#include "collector/reasons/reasons.h"
#include "formats/base/paths.h"
#include "formats/model/imports.h"
#include "formats/model/not_reset.h"
#include "formats/model/preparations.h"
#include "shm/os/base_name.h"

#include <errno.h>
#include <sys/param.h>

void child_event_free(struct child_event *event)
{
	launch_record_free(event->launch);
	free((void *)event->wrapped.body);
}

struct image *image_new(enum image_source source)
{
	struct image *image = memory_zeroed(1, sizeof(*image));

	image->source = source;
	image->slot = NO_SLOT;
	image->exit_code = -1;
	image->earliest_ns = NEVER;
	return image;
}

void image_free(struct image *image)
{
	array_each(child, image->children)
		child_event_free(child);
	arrfree(image->children);
	arrfree(image->calls);
	hmfree(image->not_reset);
	system_call_intake_free(&image->system_calls);
	loading_intake_free(image->loading);
	arrfree(image->kernel.mappings);
	address_space_free(&image->kernel.last_space);
	writers_free(&image->streams);
	launch_record_free(image->exec);
	launch_record_free(image->launch);
	writers_free(&image->kernel.samples);
	trace_image_free(&image->trace);
	free(image);
}

/* Resolves the path's links, unless the result is another file than the one that was exec'd. */
static void take_exe(const struct image_reader *reader, const char *path, uint64_t inode)
{
	char *real = path_resolve(path, inode);

	path = real ?: path;
	reader->image->trace.exe = native_intern_string(reader->writer, *path ? path : NULL);
	loading_intake_see_program(reader, path);
	free(real);
}

static bool take_start(const struct image_reader *reader, struct byte_reader *body,
		       uint64_t time_ns)
{
	struct image *image = reader->image;
	struct event_start start;
	const char *exe;

	if (!bytes_take_copy(body, &start, sizeof(start)))
		return false;
	image->start = start;
	image->has_start = true;
	image->start_ns = time_ns;
	if (start.kind == START_FORKED)
		return true;
	exe = bytes_take_string(body);
	if (!exe)
		return false;
	take_exe(reader, exe, start.exe_inode);
	image->trace.arguments = native_intern(reader->writer, body->next, body->remaining);
	return true;
}

static bool take_launch(struct image *image, struct byte_reader *body, uint64_t time_ns)
{
	struct launch_record *launch;
	struct event_launch event;
	const char *directory, *path;

	if (!bytes_take_copy(body, &event, sizeof(event)) ||
	    !(directory = bytes_take_string(body)) || !(path = bytes_take_string(body)))
		return false;
	launch = memory_zeroed(1, sizeof(*launch));
	*launch = (struct launch_record){
		.time_ns = time_ns,
		.unprobed_reason = event.unprobed_reason,
		.path = memory_format("%s%s%s", directory, *directory ? "/" : "", path),
		.arguments = memory_copy(body->next, body->remaining),
		.arguments_size = body->remaining,
	};
	if (event.child) {
		arrput(image->children, ((struct child_event){ CHILD_SPAWNED, event.child, time_ns,
							       .launch = launch }));
	} else {
		launch_record_free(image->exec);
		image->exec = launch;
	}
	return true;
}

/* `path` is the module's, or NULL. */
static void add_named_wait(const struct image_reader *reader, const char *name, const char *path,
			   uint64_t waited_ns, uint64_t end_ns)
{
	struct image *image = reader->image;

	image->trace.waited_ns = saturating_add(image->trace.waited_ns, waited_ns);
	preparations_put(writers_get(&image->streams, &preparation_events),
			 &(struct preparation){ end_ns, waited_ns,
						native_intern_string(reader->writer, name),
						native_intern_string(reader->writer, path) });
}

static void add_wait(const struct image_reader *reader, uint32_t module, uint64_t waited_ns,
		     uint64_t end_ns)
{
	const char *path = module_catalog_path(reader->catalog, module);
	char *name = memory_format("onset prepares %s", base_name(path));

	add_named_wait(reader, name, path, waited_ns, end_ns);
	free(name);
}

void image_end_waits(const struct image_reader *reader, int pid)
{
	struct image *image = reader->image;
	const uint64_t end_ns = image->trace.end_ns;
	struct module_wait wait;
	uint64_t start_ns;

	if (!module_catalog_end_waits(reader->catalog, pid, end_ns, &wait))
		return;
	/* It asks for several modules at once, and has told of its waits for the earlier replies.
	 */
	start_ns = MAX(wait.since_ns, writers_get(&image->streams, &preparation_events)->clock_ns);
	if (start_ns < end_ns)
		add_wait(reader, wait.module, end_ns - start_ns, end_ns);
}

static bool take_module(const struct image_reader *reader, struct byte_reader *body,
			uint64_t time_ns)
{
	struct trace_image *trace = &reader->image->trace;
	struct event_module event;
	struct trace_load load;
	const struct reason *reason;
	const char *name;

	if (!bytes_take_copy(body, &event, sizeof(event)) || !(name = bytes_take_string(body)))
		return false;
	reason = reason_of_arm_status(event.status);
	if (event.module == NO_MODULE && reason)
		event.module = module_catalog_add_unknown(reader->catalog, name, reason);
	if (!module_catalog_describe(reader->catalog, event.module, &load))
		return false;
	if (event.waited_ns)
		add_wait(reader, event.module, event.waited_ns, time_ns);
	if (module_catalog_is_for_system_calls(reader->catalog, event.module))
		return true;
	if (reason)
		load.untraced_reason = native_intern_reason(reader->writer, reason);
	array_each(earlier, trace->loads)
		if (earlier->module == load.module &&
		    earlier->untraced_reason == load.untraced_reason)
			return true;
	arrput(trace->loads, load);
	return true;
}

static bool take_mark(const struct image_reader *reader, struct byte_reader *body, uint64_t time_ns)
{
	const char *name = bytes_take_string(body);

	if (name)
		arrput(reader->image->trace.marks,
		       ((struct trace_mark){ native_intern_string(reader->writer, name),
					     time_ns }));
	return name;
}

static bool take_import(const struct image_reader *reader, struct byte_reader *body,
			uint64_t time_ns)
{
	struct event_import event;
	const char *name;

	if (!bytes_take_copy(body, &event, sizeof(event)) || !(name = bytes_take_string(body)))
		return false;
	imports_put(writers_get(&reader->image->streams, &import_events),
		    &(struct import_edge){
			    time_ns, event.token, .thread = event.thread,
			    .name = native_intern_string(reader->writer, *name ? name : "?") });
	return true;
}

static void take_import_end(struct image *image, const struct ring_event *event)
{
	imports_put(writers_get(&image->streams, &import_events),
		    &(struct import_edge){ event->time_ns, event->value & ~IMPORT_HAS_FAILED,
					   .is_end = true,
					   .has_failed = event->value & IMPORT_HAS_FAILED });
}

static bool take_note(const struct image_reader *reader, struct byte_reader *body)
{
	struct event_note event;

	if (!bytes_take_copy(body, &event, sizeof(event)))
		return false;
	trace_tally_add(&reader->image->trace.notes,
			native_intern_reason(reader->writer, reason_of_note(event.note)),
			event.count);
	return true;
}

static bool take_reaped(struct image *image, struct byte_reader *body, uint64_t time_ns)
{
	struct event_reaped event;

	if (!bytes_take_copy(body, &event, sizeof(event)))
		return false;
	arrput(image->children, ((struct child_event){ CHILD_REAPED, event.child, time_ns,
						       .status = event.status }));
	return true;
}

static bool take_usage(struct image *image, struct byte_reader *body, uint64_t time_ns)
{
	struct event_usage event;

	if (!bytes_take_copy(body, &event, sizeof(event)))
		return false;
	if (event.child)
		arrput(image->children,
		       ((struct child_event){
			       CHILD_COUNTED, event.child, time_ns,
			       .totals = { TOTALS_FROM_PARENT, event.minor, event.major, 0 } }));
	else
		image->totals = (struct fault_totals){ TOTALS_FROM_ITSELF, event.minor, event.major,
						       time_ns };
	return true;
}

static bool take_resources(struct image *image, struct byte_reader *body, uint64_t time_ns)
{
	struct event_resources event;
	struct usage_reading reading;

	if (!bytes_take_copy(body, &event, sizeof(event)) ||
	    (event.user_us | event.system_us) >= USAGE_TIME_LIMIT / 2)
		return false;
	reading = (struct usage_reading){ .source = event.child ? READ_BY_PARENT : READ_BY_ITSELF,
					  .user_us = event.user_us,
					  .system_us = event.system_us,
					  .peak_kib = event.peak_kib,
					  .inherited_peak_kib = event.inherited_peak_kib,
					  .own_peak_kib = event.own_peak_kib };
	if (event.child)
		arrput(image->children, ((struct child_event){ CHILD_MEASURED, event.child, time_ns,
							       .usage = reading }));
	else
		image->usage = reading;
	return true;
}

static bool take_vfork_event(struct image *image, struct byte_reader *body, uint64_t time_ns)
{
	struct child_event child = { .kind = CHILD_VFORK_EVENT, .time_ns = time_ns };
	struct event_vfork_child wrapper;

	if (!bytes_take_copy(body, &wrapper, sizeof(wrapper)) ||
	    wrapper.kind == EVENT_VFORK_CHILD || wrapper.kind > UINT8_MAX ||
	    (wrapper.kind & RING_HAS_BODY && wrapper.value != body->remaining))
		return false;
	child.pid = wrapper.pid;
	child.wrapped =
		(struct ring_event){ (uint8_t)wrapper.kind, wrapper.value, time_ns,
				     (uint8_t *)memory_copy(body->next, body->remaining), 0 };
	arrput(image->children, child);
	return true;
}

/*
 * A call from before a reset can follow it in the ring, since a thread reads the clock before it
 * reserves a cell. So times decide which calls a reset forgets, and the ring's order breaks ties.
 */
static void add_call(struct image *image, struct trace_call call)
{
	if (call.time_ns >= image->reset_ns)
		arrput(image->calls, call);
}

static void take_reset(struct image *image, uint64_t time_ns)
{
	size_t kept = 0;

	image->reset_ns = time_ns > image->reset_ns ? time_ns : image->reset_ns;
	array_each(call, image->calls)
		if (call->time_ns > time_ns)
			image->calls[kept++] = *call;
	if (image->calls)
		arrsetlen(image->calls, kept);
}

static bool take_not_reset(const struct image_reader *reader, const struct ring_event *event)
{
	struct image *image = reader->image;
	struct event_label function = { 0 };
	const uint32_t number = event->value;

	if (hmgeti(image->not_reset, number) >= 0)
		return true;
	if (!module_catalog_label(reader->catalog, number, &function))
		return false;
	hmputs(image->not_reset, (__typeof__(*image->not_reset)){ number });
	not_reset_put(writers_get(&image->streams, &not_reset_events), &function, event->time_ns);
	trace_tally_add(&image->trace.notes,
			native_intern_reason(reader->writer, reason_of_note(NOTE_RESET_INEXACT)),
			1);
	return true;
}

static bool take_call(const struct image_reader *reader, uint32_t function, uint32_t thread,
		      uint64_t time_ns)
{
	struct trace_call call = { .thread = thread, .time_ns = time_ns };

	if (!module_catalog_function(reader->catalog, function, &call.function))
		return false;
	add_call(reader->image, call);
	return true;
}

static bool take_thread_call(const struct image_reader *reader, struct byte_reader *body,
			     uint64_t time_ns)
{
	struct event_thread_call event;

	return bytes_take_copy(body, &event, sizeof(event)) &&
	       take_call(reader, event.function, event.thread ?: UNKNOWN_THREAD, time_ns);
}

static bool take_entered(const struct image_reader *reader, struct byte_reader *body,
			 uint64_t time_ns)
{
	struct trace_call call = { .time_ns = time_ns };
	struct event_entered event;
	int result;

	if (!bytes_take_copy(body, &event, sizeof(event)))
		return false;
	if (!bytes_take_copy(body, &call.thread, sizeof(call.thread)) || !call.thread)
		call.thread = UNKNOWN_THREAD;
	result = module_catalog_function_at(reader->catalog, event.module, event.address,
					    &call.function);
	if (!result)
		add_call(reader->image, call);
	return !result || result == -ENOENT;
}

static void take_failed_exec(struct image *image)
{
	launch_record_free(image->exec);
	image->exec = NULL;
	image->usage = (struct usage_reading){ 0 };
}

static void take_fork(struct image *image, int child, uint64_t time_ns)
{
	arrput(image->children,
	       ((struct child_event){ .kind = CHILD_FORKED, .pid = child, .time_ns = time_ns }));
}

/* False for any other kind. */
static bool take_bodiless_event(const struct image_reader *reader, const struct ring_event *event)
{
	struct image *image = reader->image;

	switch (event->kind) {
	case EVENT_EXEC_FAILED:
		take_failed_exec(image);
		return true;
	case EVENT_EXIT:
		image->exit_code = (uint8_t)event->value;
		image->exit_ns = event->time_ns;
		return true;
	case EVENT_FORKED:
		take_fork(image, (int)event->value, event->time_ns);
		return true;
	case EVENT_FOLLOW_WAIT:
		add_named_wait(reader, "onset opens perf events", NULL,
			       event->value * UINT64_C(1000), event->time_ns);
		return true;
	case EVENT_RESET:
		take_reset(image, event->time_ns);
		return true;
	case EVENT_UNLOADING:
		image->unloading_ns = event->time_ns;
		return true;
	case EVENT_MAIN:
		image->main_ns = event->time_ns;
		return true;
	case EVENT_IMPORT_END:
		take_import_end(image, event);
		return true;
	default:
		return false;
	}
}

static bool take_event(const struct image_reader *reader, const struct ring_event *event)
{
	struct byte_reader body = { .next = event->body, .remaining = event->value };
	struct image *image = reader->image;

	switch (event->kind) {
	case EVENT_CALL:
		return take_call(reader, event->value, MAIN_THREAD, event->time_ns);
	case EVENT_THREAD_CALL:
		return take_thread_call(reader, &body, event->time_ns);
	case EVENT_NOT_RESET:
		return take_not_reset(reader, event);
	case EVENT_USAGE:
		return take_usage(image, &body, event->time_ns);
	case EVENT_IMPORT:
		return take_import(reader, &body, event->time_ns);
	case EVENT_SYSTEM_CALL:
	case EVENT_RETURN:
	case EVENT_CALLER:
		return system_call_intake_take(reader, event);
	case EVENT_RESOURCES:
		return take_resources(image, &body, event->time_ns);
	case EVENT_LABEL:
	case EVENT_REGION:
	case EVENT_REGION_END:
	case EVENT_REGION_RESULT:
		return region_intake_take(
			&(struct region_intake){ reader->writer, reader->labels, &image->streams },
			event);
	case EVENT_ENTERED:
		return take_entered(reader, &body, event->time_ns);
	case EVENT_START:
		return take_start(reader, &body, event->time_ns);
	case EVENT_MARK:
		return take_mark(reader, &body, event->time_ns);
	case EVENT_LAUNCH:
		return take_launch(image, &body, event->time_ns);
	case EVENT_REAPED:
		return take_reaped(image, &body, event->time_ns);
	case EVENT_MODULE:
		return take_module(reader, &body, event->time_ns);
	case EVENT_NOTE:
		return take_note(reader, &body);
	case EVENT_VFORK_CHILD:
		return take_vfork_event(image, &body, event->time_ns);
	default:
		return take_bodiless_event(reader, event) || loading_intake_take(reader, event);
	}
}

void image_take_event(void *context, const struct ring_event *event)
{
	const struct image_reader *reader = context;
	struct image *image = reader->image;

	if (event->time_ns > INT64_MAX || !take_event(reader, event)) {
		image->trace.lost_events++;
	} else {
		image->earliest_ns = MIN(image->earliest_ns, event->time_ns);
		image->latest_ns = MAX(image->latest_ns, event->time_ns);
	}
	/* So a long-lived process takes no more memory than a block of each kind. */
	array_each(stream, image->streams)
		native_write_full_block(reader->writer, &image->trace, stream);
}
