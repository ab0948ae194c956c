#include "collector/waits/thread_files.h"

#include "collector/os/process_facts.h"
#include "formats/base/containers.h"

#include <ctype.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

struct task_path {
	char text[64];
};

static struct task_path task_path(struct thread_id id, const char *name)
{
	struct task_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/task/%d/%s", id.pid, id.thread, name);
	return path;
}

bool thread_read_counters(struct thread_id id, struct thread_counters *counters)
{
	char line[80], *next = line;

	if (!read_small_file(task_path(id, "schedstat").text, line, sizeof(line)))
		return false;
	counters->run_ns = strtoull(next, &next, 10);
	counters->delay_ns = strtoull(next, &next, 10);
	counters->slices = strtoull(next, NULL, 10);
	return true;
}

static char read_state(struct thread_id id)
{
	char line[128];
	const char *name_end;

	read_small_file(task_path(id, "stat").text, line, sizeof(line));
	name_end = strrchr(line, ')');
	return (char)(name_end && name_end[1] ? name_end[2] : 'X');
}

/* The line is "NUMBER ARGUMENT... SP PC", and has no arguments outside a call. */
static void parse_call(char *line, struct blocked_call *call)
{
	call->number = strtol(line, &line, 10);
	for (size_t index = 0; call->number >= 0 && index < COUNT_OF(call->arguments); index++)
		call->arguments[index] = strtoull(line, &line, 16);
	call->sp = strtoull(line, &line, 16);
	call->pc = strtoull(line, NULL, 16);
	/* A 32-bit program, or a thread that has no user half. */
	if (call->sp <= UINT32_MAX && call->pc <= UINT32_MAX)
		*call = (struct blocked_call){ .number = CALL_HIDDEN };
}

enum thread_activity thread_read_call(struct thread_id id, struct blocked_call *call)
{
	char line[256];

	*call = (struct blocked_call){ .number = CALL_HIDDEN };
	if (read_small_file(task_path(id, "syscall").text, line, sizeof(line))) {
		if (isalpha(*line))
			return ACTIVITY_ACTIVE;
		parse_call(line, call);
	}
	call->state = read_state(id);
	if (call->state == 'Z' || call->state == 'X')
		return ACTIVITY_GONE;
	return call->state == 'R' ? ACTIVITY_ACTIVE : ACTIVITY_BLOCKED;
}

void thread_read_channel(struct thread_id id, char *name, size_t size)
{
	if (read_small_file(task_path(id, "wchan").text, name, size) && !strcmp(name, "0"))
		*name = '\0';
}

size_t thread_read_memory(struct thread_id id, uint64_t address, void *bytes, size_t size)
{
	const ssize_t length = process_vm_readv(id.thread, &(struct iovec){ bytes, size }, 1,
						&(struct iovec){ (void *)address, size }, 1, 0);

	return length > 0 ? (size_t)length : 0;
}

struct stack_copy *thread_copy_stack(struct thread_id id, const struct blocked_call *call)
{
	struct stack_copy *copy;

	if (!call->pc)
		return NULL;
	copy = memory_resize(NULL, sizeof(*copy) + STACK_COPY_BYTES);
	copy->registers = (struct frame_registers){
		.values = { [REGISTER_PC] = call->pc, [REGISTER_SP] = call->sp },
		.known = 1 << REGISTER_PC | 1 << REGISTER_SP
	};
	copy->size = thread_read_memory(id, call->sp, copy->bytes, STACK_COPY_BYTES);
	return copy;
}

bool thread_exists(struct thread_id id)
{
	return id.thread > 0 && !access(task_path(id, "").text, F_OK);
}

void thread_add_children(struct thread_id id, int **pids)
{
	char list[1024], *next = list;

	read_small_file(task_path(id, "children").text, list, sizeof(list));
	/* A number that the buffer has cut lacks the space after it. */
	for (int child; (child = (int)strtol(next, &next, 10)) && *next == ' ';) {
		size_t index = 0;

		while (index < arrlenu(*pids) && (*pids)[index] != child)
			index++;
		if (index == arrlenu(*pids))
			arrput(*pids, child);
	}
}
