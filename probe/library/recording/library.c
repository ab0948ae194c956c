/* libonset.a: uses the probe's ring where there is one, and otherwise attaches itself. */
#include "probe/library/library.h"

#include "probe/core/following.h"
#include "probe/core/recorder_services.h"
#include "probe/core/restrictions.h"
#include "probe/core/symbols.h"
#include "probe/onset.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#pragma weak _DYNAMIC
/* A static program has these only if it uses them, as `system` and posix_spawn do the first. */
#pragma weak execve
#pragma weak vfork

/* From glibc 2.32 on. */
extern char __libc_single_threaded __attribute__((weak));

static struct probe_services services;
static bool has_started;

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
	/* The kernel mapped no loader, and yet there is one. A static program has none. */
	const bool is_run_by_loader =
		!getauxval(AT_BASE) && loader_state() && loader_state()->r_ldbase;
	char **arguments = read_arguments();
	struct recorder_setup setup = { .session = *session,
					.kind = START_LINKED,
					.arguments = arguments,
					.environment = environ,
					.exec_path = is_run_by_loader
							     ? (const char *)getauxval(AT_EXECFN)
							     : NULL,
					.is_run_by_loader = is_run_by_loader,
					.vdso = (const void *)getauxval(AT_SYSINFO_EHDR) };
	bool attached = recorder_start(&setup);

	for (size_t index = 0; arguments && arguments[index]; index++)
		free(arguments[index]);
	free(arguments);
	if (!attached)
		return false;
	pthread_atfork(recorder_before_fork, recorder_after_fork, recorder_in_fork_child);
	/* Nothing here sees those calls. */
	if (execve || vfork)
		follow_from_now(0);
	return true;
}

/* It is among the data, since a loader may clear the rest after the probe has filled it in. */
__attribute__((used, section(".data"))) static volatile struct services_slot
	injected __asm__("onset_injected_services");

/* The note of type NOTE_TYPE_SERVICES. C cannot write the distance between two addresses. */
__asm__(".pushsection .note.onset.services, \"a\", %note\n"
	".balign 4\n"
	".long 6, 4, 3\n"
	".asciz \"onset\"\n"
	".balign 4\n"
	".long onset_injected_services - .\n"
	".popsection");

static void find_services(void)
{
	const size_t injected_size = injected.size;
	/* A weak reference would do, but linkers make it NULL under -fno-pie. */
	const struct probe_services *probe =
		injected.services ?: symbol_find_first(PROBE_SERVICES_SYMBOL);
	const size_t *size = injected_size ? &injected_size
			     : probe	   ? symbol_find_first(PROBE_SERVICES_SIZE_SYMBOL)
					   : NULL;
	struct session session;

	if (probe && !size)
		services.mark = probe->mark;
	else if (probe)
		memcpy(&services, probe, *size < sizeof(services) ? *size : sizeof(services));
	/* A privileged program must not take orders from its caller's environment. */
	else if (secure_getenv(SESSION_VARIABLE) && session_find(environ, &session) &&
		 attach(&session)) {
		services = (struct probe_services)RECORDER_SERVICES(compiled_reset);
		services.expect_system_call = restrictions_expect;
	}
}

/* The earliest priority open to programs, so that it runs before there are threads. */
__attribute__((constructor(101))) static void start(void)
{
	int saved_errno;

	if (has_started)
		return;
	saved_errno = errno;
	has_started = true;
	find_services();
	errno = saved_errno;
}

/*
 * A library with a ring of its own would leave one behind at each dlclose. This also runs at exit,
 * when another thread may still be writing.
 */
__attribute__((destructor(101))) static void leave(void)
{
	const struct link_map *own = loader_module_of(_DYNAMIC);

	if (own && *own->l_name && recorder_handover() && !recorder_is_restricted() &&
	    &__libc_single_threaded && __libc_single_threaded)
		recorder_leave();
}

const struct probe_services *onset_library_services(void)
{
	start();
	return &services;
}

EXPORTED void onset_mark(const char *name)
{
	start();
	if (name && services.mark)
		services.mark(name);
}
