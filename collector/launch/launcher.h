/* Starts commands in the state that onset itself was started in, whatever it has changed since. */
#pragma once

#include "collector/injection/injector.h"
#include "formats/base/error.h"
#include "shm/exec/session.h"

#include <signal.h>
#include <sys/resource.h>

struct launcher {
	sigset_t signal_mask;
	struct sigaction on_child;
	struct rlimit files, file_size;
};

/* What a parent knows of a program that it starts. It is all there is if the probe never enters. */
struct launch_record {
	uint64_t time_ns;
	uint32_t unprobed_reason;
	char *path;
	char *arguments; /* each followed by a NUL */
	size_t arguments_size;
};

void launch_record_free(struct launch_record *launch);

struct launch_request {
	const char *path;
	char *const *arguments;
	const char *probe_path;
	const struct session *session;
	struct injector *injector; /* or NULL */
	/* Its standard input, output and error, or NULL. -1 leaves it onset's own. */
	const int *streams;
	/* If it is set, it is called when onset has finished reading the program's file. */
	void (*before_start)(void *context);
	void *context;
	/* If it is set, it hears of a child that waits to exec a program that hides its children.
	 */
	void (*before_unprobed)(void *context, int pid, uint32_t unprobed_reason);
	void *unprobed_context;
};

/* Saves the process's state, and then changes it to suit a collector. Call it first. */
void launcher_init(struct launcher *launcher);

/* Searches PATH with program_find. The caller frees `path`. The result is as for launcher_start. */
int launcher_find(const char *name, char **path, struct error *error);

enum {
	LAUNCH_EXEC_FAILED = 1, /* positive: the command's fault, not onset's */
	LAUNCH_NOT_FOUND,
};

/* Makes a start that is bound to fail, so that the real one takes no faults in onset's code. */
void launcher_warm_up(const struct launcher *launcher, const int *streams);
/* Starts it without the probe. The result is as for launcher_start. */
int launcher_spawn(const struct launcher *launcher, const struct launch_request *request,
		   char *const *environment, int *pid, struct error *error);

/* Starts it with the probe. Returns 0, a LAUNCH_ value or a negative errno. Free `launch`. */
int launcher_start(const struct launcher *launcher, const struct launch_request *request, int *pid,
		   struct launch_record **launch, struct error *error);
