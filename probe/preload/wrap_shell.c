/* system and popen spawn from inside the C library, which reads `environ` itself. */
#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/direct_execs.h"
#include "probe/preload/launching.h"
#include "probe/preload/target.h"
#include "shm/exec/environment.h"
#include "shm/exec/unprobed.h"

#include <alloca.h>
#include <stdio.h>
#include <stdlib.h>

static void *run_shell(void *(*perform)(const char *, const char *), const char *command,
		       const char *mode)
{
	char ***variable = target_environment();
	char **original = *variable;
	struct environment_change change = { 0 };
	char session_entry[SESSION_ENTRY_SIZE];
	bool wanted;
	void *result;

	if (!recorder_handover() || belongs_to_other_recording(original))
		return perform(command, mode);
	wanted = !sandbox_is_entered() && probe_is_readable(target_probe_path());
	if (wanted && passes_probe_on(original))
		return perform(command, mode);
	if (!wanted && !follow_from_now(0))
		recorder_note(NOTE_SHELL_UNSEEN, 1);
	/* Another thread could call setenv while the stand-in is in place. */
	if (!target_is_single_threaded()) {
		direct_execs_expect(false);
		return perform(command, mode);
	}
	if (wanted) {
		session_format(&recorder_handover()->session, session_entry);
		change = (struct environment_change){ target_probe_path(), session_entry };
	}
	*variable =
		environment_apply(original, &change, alloca(environment_size(original, &change)));
	result = perform(command, mode);
	*variable = original;
	return result;
}

static void *perform_system(const char *command, const char *unused)
{
	(void)unused;
	return (void *)(long)NEXT(system)(command);
}

static void *perform_popen(const char *command, const char *mode)
{
	return NEXT(popen)(command, mode);
}

EXPORTED int system(const char *command)
{
	return (int)(long)run_shell(perform_system, command, NULL);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
	return run_shell(perform_popen, command, mode);
}
