/*
 * Records when constructors end and destructors begin. Each wrapper ends in a tail call, so none
 * shows in a backtrace.
 */
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/preload/imports.h"

typedef int main_function(int count, char **arguments, char **environment, void *auxiliary);

int __libc_start_main(main_function *main, int count, char **arguments, void *init, void *fini,
		      void (*loader_fini)(void), void *stack_end);

static main_function *real_main;
static void (*real_loader_fini)(void);

static int enter_main(int count, char **arguments, char **environment, void *auxiliary)
{
	if (recorder_wants(POOL_RECORD_IMPORTS)) {
		python_follow_imports();
		node_follow_modules(arguments);
	}
	recorder_put(EVENT_MAIN, 0);
	return real_main(count, arguments, environment, auxiliary);
}

static void enter_loader_fini(void)
{
	python_note_if_missed();
	recorder_put(EVENT_UNLOADING, 0);
	real_loader_fini();
}

EXPORTED int __libc_start_main(main_function *main, int count, char **arguments, void *init,
			       void *fini, void (*loader_fini)(void), void *stack_end)
{
	if (recorder_wants(POOL_RECORD_PHASES | POOL_RECORD_IMPORTS)) {
		real_main = main;
		real_loader_fini = loader_fini;
		main = enter_main;
		loader_fini = loader_fini ? enter_loader_fini : NULL;
	}
	return NEXT(__libc_start_main)(main, count, arguments, init, fini, loader_fini, stack_end);
}
