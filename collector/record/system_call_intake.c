#include "collector/record/system_call_intake.h"

#include "collector/record/kernel_intake.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/param.h>

enum {
	MAX_ERRNO = 4095
};

static void put(const struct image_reader *reader, const struct traced_call *call)
{
	struct image *image = reader->image;
	struct stream_writer *stream = writers_get(&image->streams, &system_call_events);

	system_calls_put(stream, call);
	native_write_old_blocks(reader->writer, &image->trace, stream, 1);
}

static void close_file(struct system_call_intake *intake, int32_t fd)
{
	const struct open_file *file = hmgetp_null(intake->files, fd);

	if (file) {
		free(file->path);
		(void)hmdel(intake->files, fd);
	}
}

/* `path` may be NULL. */
static void open_file(struct system_call_intake *intake, int32_t fd, const char *path, text_id text)
{
	char *copy = path ? memory_copy(path, strlen(path)) : NULL;

	close_file(intake, fd);
	if (copy)
		hmputs(intake->files, ((struct open_file){ fd, text, copy }));
}

static void close_files(struct system_call_intake *intake, uint32_t first, uint32_t last)
{
	/* Backwards, since the last entry takes the place of a deleted one. */
	for (size_t index = hmlenu(intake->files); index--;)
		if ((uint32_t)intake->files[index].key >= first &&
		    (uint32_t)intake->files[index].key <= last)
			close_file(intake, intake->files[index].key);
}

static void end_open_calls(const struct image_reader *reader)
{
	struct system_call_intake *intake = &reader->image->system_calls;

	for (size_t index = 0; index < hmlenu(intake->open); index++) {
		put(reader, &intake->open[index].call);
		free(intake->open[index].stack);
	}
	hmfree(intake->open);
}

static bool take_call(const struct image_reader *reader, struct byte_reader *body, uint64_t time_ns)
{
	const struct image *image = reader->image;
	struct system_call_intake *intake = &reader->image->system_calls;
	struct event_system_call event;
	const struct open_call *earlier;
	const struct open_file *file;
	struct call_facts facts;
	uint32_t thread;
	struct open_call open;

	if (!bytes_take_copy(body, &event, sizeof(event)))
		return false;
	facts = system_call_catalog_find(reader->system_calls, reader->writer, event.number);
	thread = event.thread;
	/* The child of a posix_spawn passes for its parent, but has descriptors of its own. */
	if (hmlen(intake->cloning) && hmgeti(intake->cloning, thread) >= 0)
		facts.use = USES_NONE;
	else if (facts.use == CLONES)
		hmputs(intake->cloning, (__typeof__(*intake->cloning)){ thread });
	open = (struct open_call){ event.token, thread, event.first_argument, facts.use,
				   .call = { time_ns, .thread = thread, .name = facts.name,
					     .outcome = CALL_UNRETURNED } };
	/* After a vfork or a bare clone, the C library still has the id of the parent's thread. */
	intake->first_thread = intake->first_thread ?: thread;
	if (image->start.kind == START_FORKED && thread == intake->first_thread)
		open.call.thread = (uint32_t)image->start.pid;
	if (facts.use >= USES_FIRST && (file = hmgetp_null(intake->files, event.first_argument)))
		open.call.path = file->text;
	/* Another thread may be given the descriptor before this call returns. */
	if (facts.use == CLOSES)
		close_file(intake, event.first_argument);
	if ((earlier = hmgetp_null(intake->open, event.token))) {
		put(reader, &earlier->call);
		free(earlier->stack);
	}
	hmputs(intake->open, open);
	return true;
}

static bool take_caller(struct system_call_intake *intake, struct byte_reader *body)
{
	struct event_caller event;
	struct open_call *open;

	if (!bytes_take_copy(body, &event, sizeof(event)) || body->remaining > LOADER_STACK_BYTES)
		return false;
	open = hmgetp_null(intake->open, (uint32_t){ event.token });
	if (!open || open->stack)
		return true;
	open->stack = memory_zeroed(1, sizeof(*open->stack) + body->remaining);
	open->stack->registers = (struct frame_registers){
		{ event.address, event.stack_pointer, event.frame_pointer, event.link_register },
		1U << REGISTER_PC | 1U << REGISTER_SP | 1U << REGISTER_FP |
			(event.link_register ? 1U << REGISTER_SPARE : 0)
	};
	open->stack->size = body->remaining;
	memcpy(open->stack->bytes, body->next, body->remaining);
	return true;
}

/* It stays as it was given, unless it starts from a descriptor whose path is known. */
static const char *whole_path(struct system_call_intake *intake, int32_t folder, const char *path,
			      char joined[PATH_MAX])
{
	const struct open_file *start = *path == '/' ? NULL : hmgetp_null(intake->files, folder);
	const size_t length = start ? strlen(start->path) : 0;
	const char *last = start ? strrchr(start->path, '/') : NULL;

	if (!*path || (start && !strcmp(path, ".")))
		return start ? start->path : NULL;
	/* A walk through a tree comes back up this way, and its paths would grow without end. */
	if (last && last > start->path && last[1] && strcmp(last, "/.") != 0 &&
	    strcmp(last, "/..") != 0 && !strcmp(path, "..") && length < PATH_MAX) {
		*(char *)mempcpy(joined, start->path, (size_t)(last - start->path)) = '\0';
		return joined;
	}
	if (!length || length + 1 + strlen(path) >= PATH_MAX)
		return path;
	stpcpy(stpcpy(stpcpy(joined, start->path), start->path[length - 1] == '/' ? "" : "/"),
	       path);
	return joined;
}

static void follow_descriptors(struct system_call_intake *intake, const struct open_call *open,
			       const struct event_return *event, const char *path)
{
	const bool duplicates = open->use == DUPLICATES ||
				(open->use == CONTROLS &&
				 (event->detail == F_DUPFD || event->detail == F_DUPFD_CLOEXEC));
	const struct open_file *original =
		duplicates ? hmgetp_null(intake->files, open->first_argument) : NULL;

	if (open->use == OPENS || duplicates)
		open_file(intake, event->result, original ? original->path : path, open->call.path);
	else if (open->use == CLOSES_RANGE)
		close_files(intake, (uint32_t)open->first_argument, (uint32_t)event->detail);
}

static void show_to_loading(const struct image_reader *reader, const struct open_call *open,
			    const struct event_return *event, const char *path)
{
	const struct traced_call *call = &open->call;
	struct seen_call seen = { .thread = call->thread,
				  .start_ns = call->start_ns,
				  .end_ns = call->start_ns + call->duration_ns,
				  .path = path,
				  .address = (uint32_t)open->first_argument,
				  .size = (uint32_t)event->detail };

	if (open->use == OPENS && path)
		seen.kind = call->error ? SEEN_FAILED_OPEN : SEEN_OPEN;
	else if (open->use == CLOSES || open->use == PROTECTS)
		seen.kind = open->use == CLOSES ? SEEN_CLOSE : SEEN_PROTECTION;
	else
		return;
	loading_intake_see_call(reader, &seen);
}

static bool take_return(const struct image_reader *reader, struct byte_reader *body,
			uint64_t time_ns)
{
	struct system_call_intake *intake = &reader->image->system_calls;
	const struct open_call *found;
	struct event_return event;
	struct open_call open;
	const char *path = NULL;
	char joined[PATH_MAX];

	if (!bytes_take_copy(body, &event, sizeof(event)) ||
	    (body->remaining && !(path = bytes_take_string(body))))
		return false;
	if (!(found = hmgetp_null(intake->open, event.token)))
		return true;
	open = *found;
	(void)hmdel(intake->open, event.token);
	if (open.use == CLONES)
		(void)hmdel(intake->cloning, open.thread);
	open.call.duration_ns = time_ns - MIN(time_ns, open.call.start_ns);
	open.call.error =
		event.result < 0 && event.result >= -MAX_ERRNO ? (uint16_t)-event.result : 0;
	open.call.outcome = open.call.error ? CALL_FAILED : CALL_SUCCEEDED;
	if (path && (path = whole_path(intake, event.detail, path, joined)))
		open.call.path =
			system_call_catalog_path(reader->system_calls, reader->writer, path);
	show_to_loading(reader, &open, &event, path);
	if (!open.call.error && open.use == OPENS && path && reader->system_calls->on_open)
		reader->system_calls->on_open(reader->system_calls->context, path);
	if (!open.call.error)
		follow_descriptors(intake, &open, &event, path);
	if (open.stack)
		arrput(intake->with_stacks, open);
	else
		put(reader, &open.call);
	return true;
}

bool system_call_intake_take(const struct image_reader *reader, const struct ring_event *event)
{
	struct byte_reader body = { .next = event->body, .remaining = event->value };
	struct system_call_intake *intake = &reader->image->system_calls;

	if (event->kind == EVENT_SYSTEM_CALL)
		return take_call(reader, &body, event->time_ns);
	return event->kind == EVENT_RETURN ? take_return(reader, &body, event->time_ns)
					   : take_caller(intake, &body);
}

void system_call_intake_name_callers(struct kernel_intake *kernel,
				     const struct image_reader *reader)
{
	struct image *image = reader->image;
	struct system_call_intake *intake = &image->system_calls;

	array_each(open, intake->with_stacks) {
		struct stack_walk walk;

		/* After an exec, the process's mappings are another program's. */
		if (kernel && kernel->areas.unwinder && image->process->space &&
		    (image->kernel.last_space.mappings ||
		     image == timeline_running(&image->process->timeline)))
			open->call.stack =
				time_intake_walk_stack(kernel, image, open->stack, &walk);
		put(reader, &open->call);
		free(open->stack);
	}
	array_clear(intake->with_stacks);
}

void system_call_intake_finish(const struct image_reader *reader)
{
	system_call_intake_name_callers(NULL, reader);
	end_open_calls(reader);
}

void system_call_intake_free(struct system_call_intake *intake)
{
	for (size_t index = 0; index < hmlenu(intake->open); index++)
		free(intake->open[index].stack);
	array_each(open, intake->with_stacks)
		free(open->stack);
	close_files(intake, 0, UINT32_MAX);
	hmfree(intake->open);
	arrfree(intake->with_stacks);
	hmfree(intake->files);
	hmfree(intake->cloning);
}
