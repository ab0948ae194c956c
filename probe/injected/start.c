#include "probe/injected/start.h"

#include "probe/core/recorder.h"
#include "probe/core/restrictions.h"
#include "probe/preload/mapped_modules.h"
#include "probe/preload/services.h"
#include "probe/preload/target.h"
#include "shm/os/base_name.h"

#include <string.h>

static struct probe_services services;

/* Imports are followed through functions that only glibc's loader would find. */
static void note_unseen_imports(const char *program)
{
	const char *name = base_name(program ?: "");

	if (!recorder_wants(POOL_RECORD_IMPORTS))
		return;
	if (!strncmp(name, "python", strlen("python")))
		recorder_note(NOTE_PYTHON_IMPORTS_UNSEEN, 1);
	if (!strcmp(name, "node"))
		recorder_note(NOTE_NODE_MODULES_UNSEEN, 1);
}

void injected_start(char **arguments, char **environment, const char *probe_path)
{
	const struct auxiliary_values kernel = auxiliary_vector_read(environment);
	struct recorder_setup setup = { .kind = START_INJECTED,
					.arguments = arguments,
					.environment = environment,
					.exec_path = kernel.exec_path,
					.vdso = kernel.vdso };

	if (kernel.is_privileged || !session_find(environment, &setup.session) ||
	    !target_start_injected(arguments, probe_path) || !recorder_start(&setup))
		return;
	note_unseen_imports(arguments[0]);
	services = *services_of_probe();
	/* The module with libonset.a may be one that cannot be armed. */
	services.expect_system_call = restrictions_expect;
	mapped_modules_start(&kernel, (struct services_slot){ &services, sizeof(services) });
	handover_close_kept_pool();
	recorder_put(EVENT_MAIN, 0);
}
