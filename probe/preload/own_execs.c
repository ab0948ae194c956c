#include "probe/preload/own_execs.h"

#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/preload/arch.h"
#include "probe/preload/scratch.h"

#include <fcntl.h>

struct exec_task {
	const struct own_call *call;
	struct scratch *scratch;
};

static void begin(void *context)
{
	const struct exec_task *task = context;
	struct scratch *scratch = task->scratch;
	struct launching *launching = &scratch->launching;
	size_t size;
	void *room;

	if (!*launching->path && launching->directory_fd != AT_FDCWD) {
		scratch->descriptor_path = descriptor_path_of(launching->directory_fd);
		launching->path = scratch->descriptor_path.text;
	}
	size = launching_judge(launching);
	room = scratch_room(scratch, size);
	if (!room) {
		recorder_note(NOTE_OWN_CALLS_UNSEEN, 1);
		follow_from_now(0);
	} else if (size) {
		arch_write_argument(task->call->registers, scratch->environment_argument,
				    (long)launching_environment(launching, room));
	}
	launching_begin(launching);
}

struct scratch *own_exec_begin(const struct own_call *call)
{
	const int path_argument = call->number == SYS_execveat;
	const long *from_path = call->arguments + path_argument;
	struct scratch *scratch = from_path[0] ? scratch_take() : NULL;

	if (!scratch) {
		if (from_path[0])
			recorder_note(NOTE_OWN_CALLS_UNSEEN, 1);
		return NULL;
	}
	scratch->launching = (struct launching){
		.directory_fd = path_argument ? (int)call->arguments[0] : AT_FDCWD,
		.path = (const char *)from_path[0],
		.arguments = (char *const *)from_path[1],
		.environment = (char *const *)from_path[2],
	};
	scratch->environment_argument = path_argument + 2;
	scratch_run(scratch, begin, &(struct exec_task){ call, scratch });
	return scratch;
}

static void fail(void *launching)
{
	launching_end(launching, true, 0);
}

void own_exec_fail(const struct own_call *call, struct scratch *scratch)
{
	/* The program may count on the kernel to keep its registers. */
	arch_write_argument(call->registers, scratch->environment_argument,
			    (long)scratch->launching.environment);
	scratch_run(scratch, fail, &scratch->launching);
	scratch_give_back(scratch);
}
