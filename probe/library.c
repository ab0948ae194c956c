/* libonset.a: uses the preloaded probe's ring where there is one, and otherwise attaches itself. */
#include "probe/onset.h"
#include "probe/recorder.h"
#include "probe/symbols.h"
#include "shm/services.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void mark_nothing(const char *name)
{
	(void)name;
}

static const struct probe_services no_services = { .mark = mark_nothing };
static const struct probe_services own_services = { .mark = recorder_mark };
static const struct probe_services *services;

/* Only glibc passes argv to constructors, and a mark may come before ours has run. */
static char **read_arguments(void)
{
	FILE *file = fopen("/proc/self/cmdline", "re");
	char **arguments = calloc(1, sizeof(*arguments));

	for (size_t count = 0; file && arguments; count++) {
		char *argument = NULL;
		size_t size = 0;
		char **grown = NULL;

		if (getdelim(&argument, &size, '\0', file) > 0)
			grown = realloc(arguments, (count + 2) * sizeof(*arguments));
		if (!grown) {
			free(argument);
			break;
		}
		arguments = grown;
		arguments[count] = argument;
		arguments[count + 1] = NULL;
	}
	if (file)
		fclose(file);
	return arguments;
}

static bool attach(const struct session *session)
{
	char **arguments = read_arguments();
	struct recorder_setup setup = { .session = *session,
					.kind = START_LINKED,
					.arguments = arguments,
					.read_clock = clock_gettime };
	bool attached = recorder_start(&setup, NULL);

	for (size_t index = 0; arguments && arguments[index]; index++)
		free(arguments[index]);
	free(arguments);
	if (attached)
		pthread_atfork(recorder_before_fork, recorder_after_fork, recorder_in_fork_child);
	return attached;
}

static const struct probe_services *find_services(void)
{
	/* A weak reference would do, but linkers make it NULL under -fno-pie. */
	const struct probe_services *preloaded = symbol_find_first(PROBE_SERVICES_SYMBOL);
	struct session session;

	if (preloaded)
		return preloaded;
	/* A privileged program must not take orders from its caller's environment. */
	if (secure_getenv(SESSION_VARIABLE) && session_find(environ, &session) && attach(&session))
		return &own_services;
	return &no_services;
}

/* The earliest priority open to programs, so that it runs before there are threads. */
__attribute__((constructor(101))) static void start(void)
{
	int saved_errno = errno;

	if (!services)
		services = find_services();
	errno = saved_errno;
}

__attribute__((visibility("default"))) void onset_mark(const char *name)
{
	if (!services)
		start();
	if (name)
		services->mark(name);
}
