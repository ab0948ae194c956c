/* The preloaded probe's start. It runs before every other constructor, the C library's too. */
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/preload/auxiliary_vector.h"
#include "probe/preload/code_writing.h"
#include "probe/preload/loading.h"
#include "probe/preload/modules.h"
#include "probe/preload/target.h"
#include "shm/exec/environment.h"

#include <stdlib.h>

#pragma weak _r_debug

/* What pthread_atfork calls. Unlike a wrapper of fork, it sees daemon() and forkpty() too. */
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso);

static bool has_started;

static void in_fork_child(void)
{
	code_protect_after_fork();
	recorder_in_fork_child();
}

static void record_exit(int code, void *unused)
{
	(void)unused;
	modules_check_code();
	recorder_exit(code);
}

static void start_recording(struct recorder_setup *setup, const struct auxiliary_values *kernel,
			    bool is_in_libpthread)
{
	struct program_facts program = { .name = kernel->exec_path,
					 .segments = kernel->segments,
					 .segment_count = kernel->segment_count };

	setup->exec_path = kernel->exec_path;
	setup->is_run_by_loader = !kernel->loader;
	setup->vdso = kernel->vdso;
	if (!recorder_start(setup))
		return;
	program.exe_path = recorder_program_path();
	if (NEXT(on_exit)) {
		NEXT(__register_atfork)
		(recorder_before_fork, recorder_after_fork, in_fork_child, NULL);
		NEXT(on_exit)(record_exit, NULL);
	}
	if (!(recorder_handover()->config.flags & (POOL_RECORD_CALLS | POOL_RECORD_SYSTEM_CALLS))) {
		modules_start_own_calls(&program);
		return;
	}
	if (target_started_us_late(is_in_libpthread))
		recorder_note(NOTE_STARTED_LATE, 1);
	if (recorder_handover()->config.flags & POOL_RECORD_LOADING)
		loading_start(setup->environment);
	modules_start(&program);
	handover_close_kept_pool();
}

static void start_once(char **arguments, char **environment, bool is_in_libpthread)
{
	struct recorder_setup setup = { .kind = START_PRELOADED,
					.arguments = arguments,
					.environment = environment };
	struct auxiliary_values kernel;

	if (has_started || !loader_own_module())
		return;
	has_started = true;
	target_start(arguments);
	target_make_way_for_asan();
	kernel = auxiliary_vector_read(environment);
	if (target_is_emulator(kernel.exec_path))
		environment_drop_probe(environment);
	else if (!kernel.is_privileged && session_find(environment, &setup.session))
		start_recording(&setup, &kernel, is_in_libpthread);
}

__attribute__((constructor)) static void start(int argument_count, char **arguments,
					       char **environment)
{
	/* Only glibc passes these arguments, and only at start-up does the auxiliary vector follow
	 * them: a dlopen of the probe may come after setenv has moved the environment. */
	if (loader_is_musl() || environment != arguments + argument_count + 1)
		return;
	if (!&_r_debug) {
		const struct auxiliary_values kernel = auxiliary_vector_read(environment);

		if (!loader_find_without_libc(kernel.segments, kernel.segment_count))
			return;
	}
	start_once(arguments, environment, false);
}

/*
 * Before glibc 2.34, libpthread also asks to run first, and wins. The probe's constructor would
 * then be the last of the libraries', so it starts from this call near the end of libpthread's.
 */
long __libc_pthread_init(long first, long second, long third);
__asm__(".symver wrap_libc_pthread_init, __libc_pthread_init@GLIBC_PRIVATE");
EXPORTED __typeof__(__libc_pthread_init) wrap_libc_pthread_init;

long wrap_libc_pthread_init(long first, long second, long third)
{
	const long result = NEXT(__libc_pthread_init)(first, second, third);
	char ***arguments = symbol_find_first("_dl_argv");
	char **last = arguments ? *arguments : NULL;

	/* A libpthread from dlopen finds the probe started, and the arguments perhaps overwritten.
	 */
	if (has_started || !last)
		return result;
	while (*last)
		last++;
	start_once(*arguments, last + 1, true);
	return result;
}
